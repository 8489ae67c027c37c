from courses.accounts.links import issue_links
from tests.access.rule import ADMINISTRATOR, ANYONE, MEMBERS, SIGNED_IN, Rule


def create_link(fixtures):
    [link] = issue_links(fixtures.instructor, [fixtures.unclaimed], "")
    return {"token": link.url.split("/")[-2]}


RULES = {
    "courses:sign-in": Rule(ANYONE),
    "courses:sign-up": Rule(ANYONE),
    "courses:sign-out": Rule(ANYONE),
    "courses:forgotten": Rule(ANYONE),
    "courses:account": Rule(SIGNED_IN),
    "courses:password": Rule(SIGNED_IN),
    "courses:site": Rule(ADMINISTRATOR),
    # These open to whoever has their secret, and to no role without it.
    "courses:recover": Rule(set(), lambda fixtures: {"user_id": fixtures.student.user_id, "token": "guess"}),
    "courses:setup": Rule(set(), lambda fixtures: {"token": "guess"}),
    "courses:link": Rule(ANYONE, create_link, may_post=ANYONE - MEMBERS),
}
