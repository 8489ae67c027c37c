"""Pages that create the site's first administrator and edit the site's settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from courses.accounts.forms import SignUpForm, SiteSettingsForm
from courses.accounts.services import create_first_administrator
from courses.accounts.sessions import sign_in_and_redirect
from courses.accounts.tokens import is_valid_setup_token
from courses.models import SiteSettings, User
from courses.permissions import get_current_guest, get_current_user, require_administrator
from courses.rendering import render_notice
from courses.request_data import get_post_data
from courses.selectors import get_sample_course, is_sample_account


@never_cache
def set_up_site(request: HttpRequest, token: str) -> HttpResponse:
    """Make the signed-in account, or else a new one, the site's first instructor and administrator."""
    if not is_valid_setup_token(token):
        text = "It creates the site's first instructor, and can be used only once."
        return render_notice(request, "This link no longer works", text, 404)
    user = get_current_user(request)
    has_own_account = user is not None and user.is_authenticated and not is_sample_account(user)
    form = None if has_own_account else SignUpForm(get_post_data(request))
    if request.method == "POST" and (form is None or form.is_valid()):
        account = form.build_account() if form else User.objects.get(pk=request.user.pk or 0)
        if not create_first_administrator(token, account, get_current_guest(request)):
            return redirect(request.path)
        return sign_in_and_redirect(request, account)
    context = {
        "form": form,
        "heading": "Set up this site",
        "lede": "You will be its first instructor and its administrator.",
        "button": "Create my account" if form else f"Continue as {request.user}",
    }
    return render(request, "courses/form.html", context)


def edit_site_settings(request: HttpRequest) -> HttpResponse:
    """Show and save the site-wide settings."""
    require_administrator(request)
    form = SiteSettingsForm(get_post_data(request), instance=SiteSettings.get_current())
    if form.is_valid():
        form.save()
        messages.success(request, "The site's settings are saved.")
        return redirect("courses:site")
    context = {
        "form": form,
        "heading": "Site settings",
        "button": "Save",
        "sample_course": get_sample_course(),
    }
    return render(request, "courses/accounts/site_settings.html", context)
