"""Reference views that authenticate and insert one row. They come first, so they resolve fastest."""

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.auth.decorators import login_required
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse
from django.urls import path

from bayes_practice import urls
from benchmarks.load.models import Note
from courses.models import User


@login_required
def insert_note(request: HttpRequest) -> HttpResponse:
    Note.objects.create(text=request.POST["answer"])
    return HttpResponse("Stored.")


def insert_note_with_orm_authentication(request: HttpRequest) -> HttpResponse:
    """Like `insert_note`, but load the session and user with Django's own queries instead of the site's."""
    session = SessionStore(request.COOKIES["sessionid"])
    user = User.objects.get(pk=session[SESSION_KEY])
    assert session[HASH_SESSION_KEY] == user.get_session_auth_hash()
    Note.objects.create(text=request.POST["answer"])
    return HttpResponse("Stored.")


# Under this prefix the views have the priority of an answer, which is the fastest path through the gateway.
urlpatterns = [
    path("lab/graded/bare/", insert_note),
    path("lab/graded/stock/", insert_note_with_orm_authentication),
    *urls.urlpatterns,
]
handler400, handler500 = urls.handler400, urls.handler500
