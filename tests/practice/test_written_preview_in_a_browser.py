"""The live preview of written text, attached to a textarea on a narrow screen."""

from django.template import engines
from django.urls import reverse
from playwright.sync_api import expect

EDITOR = '{% load problems %}<textarea id="text"></textarea>{% render_written_preview "text" %}'
TEXT = "\n".join(
    [
        r"It costs $5 and $10, so $\theta < 0.5$.",
        "    a*b*c # comment",
        "w" * 200,
        "$" + "x" * 200 + "$",
        r"\begin{align} p &= \frac{" + "a + " * 40 + r"b}{c} \\ &= 0.2 \end{align}",
        "```r\n" + "fit$draws <- " * 20 + "\n```",
        r"Lastly $\thetaa$.",
    ]
)


def test_the_preview_follows_the_text_and_fits_a_phone(page, live_site):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(live_site.url + reverse("courses:sign-in"))
    editor = engines["django"].from_string(EDITOR).render()
    page.locator("main").evaluate("(main, html) => main.innerHTML = html", editor)
    textarea, preview = page.locator("textarea"), page.locator(".written-preview")
    expect(preview).to_be_hidden()

    textarea.fill(TEXT)
    expect(preview.locator("math")).to_have_count(3)
    expect(preview.get_by_role("listitem")).to_contain_text(r"$\thetaa$ is shown as typed.")
    assert "It costs $5 and $10, so " in preview.inner_text()
    assert "\n    a*b*c # comment\n" in preview.inner_text()
    assert preview.locator(".written-text").evaluate("text => text.scrollWidth - text.clientWidth") <= 2
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    textarea.fill("No maths.")
    expect(preview).to_be_hidden()
