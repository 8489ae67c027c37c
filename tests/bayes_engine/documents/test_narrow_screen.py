"""A student's page at 360 px, with every kind of wide content."""

from django.urls import reverse

from tests.bayes_engine.factories import VALID_FIELDS, make_source
from tests.exports.pdf.test_margins import WIDE_TEXTS, make_values
from tests.factories import make_client
from tests.live.browser import sign_in
from tests.practice.authoring.samples import create_published_problem


def test_wide_content_wraps_or_scrolls_and_a_comment_is_not_in_the_page_source(
    instructor, student, live_site, page
):
    texts = [make_text(make_values(8)) for make_text in WIDE_TEXTS.values()]
    question = "\n\n".join([VALID_FIELDS["question"], "<!-- private note -->", *texts]).replace(".25", "025")
    problem, client = (
        create_published_problem(instructor, make_source(question=question), released=True),
        make_client(student),
    )
    sign_in(page, live_site, client)
    page.set_viewport_size({"width": 360, "height": 800})
    response = page.goto(live_site.url + client.post(reverse("practice:start", args=[problem.slug])).url)
    assert "107025" in response.text()
    assert "private note" not in response.text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    formula = page.locator(".doc-wide[tabindex]").first
    formula.press("ArrowRight")
    page.wait_for_timeout(300)
    assert formula.evaluate("element => element.scrollLeft") > 0
