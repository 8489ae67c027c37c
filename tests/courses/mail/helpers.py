"""Request sign-in links and inspect the resulting messages."""

from django.urls import reverse

from courses.models import Membership
from tests.factories import make_client


def request_links(instructor, who="new"):
    url = reverse("courses:links", args=[instructor.course_id])
    return make_client(instructor).post(url, {"mail": "", "who": who})


def get_status_page(instructor, **query):
    return make_client(instructor).get(reverse("courses:mail", args=[instructor.course_id]), query)


def get_states(instructor):
    return {message.membership: message.state for message in get_status_page(instructor).context["page"]}


def get_message(membership):
    return Membership.objects.get(pk=membership.pk).link_message


def get_status_codes(urls):
    return [make_client(None).get(url).status_code for url in urls]


def get_addresses(memberships):
    return [membership.email for membership in memberships]
