"""Pages that sign in, sign up and sign out, and that edit, verify and recover an account."""

from django.conf import settings
from django.contrib import auth, messages
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from courses.accounts import services
from courses.accounts.forms import (
    USERNAME_CONFLICT_MESSAGE,
    AccountDetailsForm,
    NewPasswordForm,
    PasswordChangeForm,
    RecoveryRequestForm,
    SignInForm,
    SignUpForm,
)
from courses.accounts.sessions import sign_in_and_redirect
from courses.accounts.tokens import find_account_to_recover, verification_tokens
from courses.mail.services import can_verify_email, queue_recovery, queue_verification
from courses.permissions import get_current_guest, require_account
from courses.rendering import render_notice
from courses.request_data import get_client_address, get_next_path, get_post_data, get_site_url


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    """Check a login and password, and redirect to the `next` parameter or the user's start page."""
    form = SignInForm(request)
    if form.is_valid():
        return sign_in_and_redirect(request, form.user)
    if request.user.is_authenticated and not form.is_bound:
        return redirect(get_next_path(request) or "courses:list")
    return render(request, "courses/accounts/sign_in.html", {"form": form})


@never_cache
def sign_up(request: HttpRequest) -> HttpResponse:
    """Create an account, keeping the work of the request's guest, and sign it in."""
    if request.user.is_authenticated:
        return redirect(get_next_path(request) or "courses:list")
    form, guest = SignUpForm(get_post_data(request)), get_current_guest(request)
    if form.is_valid():
        services.count_sign_up(get_client_address(request))
        account = form.build_account()
        try:
            services.save_new_account(account, guest)
        except IntegrityError:
            form.add_error(None, USERNAME_CONFLICT_MESSAGE)
        else:
            if queue_verification(account, get_site_url(request)):
                messages.info(request, f"To verify your address, open the link sent to {account.email}.")
            return sign_in_and_redirect(request, account)
    return render(request, "courses/accounts/sign_up.html", {"form": form, "guest": guest})


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    """End the session, and redirect to the `next` parameter or the home page."""
    auth.logout(request)
    return redirect(get_next_path(request) or "/")


def edit_account(request: HttpRequest) -> HttpResponse:
    """Show and save the account's name, username and address. A new address gets a verification link."""
    user = require_account(request)
    form = AccountDetailsForm(request, user)
    if form.is_valid():
        try:
            services.save_account_fields(form.instance, form.Meta.fields)
        except IntegrityError:
            form.add_error(None, USERNAME_CONFLICT_MESSAGE)
        else:
            messages.success(request, "Your details are saved.")
            if "email" in form.changed_data:
                queue_verification(form.instance, get_site_url(request))
            return redirect("courses:account")
    context = {"form": form, "can_verify": can_verify_email(user)}
    return render(request, "courses/accounts/account.html", context)


def change_password(request: HttpRequest) -> HttpResponse:
    """Replace the password, which ends every session of the account except this one."""
    user = require_account(request)
    form = PasswordChangeForm(request, user)
    if form.is_valid():
        services.set_password(user, form.cleaned_data["password"])
        auth.update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and your other devices are signed out.")
        return redirect("courses:account")
    context = {"form": form, "heading": "Change your password", "button": "Change password"}
    return render(request, "courses/form.html", context)


def request_recovery(request: HttpRequest) -> HttpResponse:
    """Mail a recovery link. The response does not reveal whether the account exists."""
    form = RecoveryRequestForm(get_post_data(request)) if settings.EMAIL_CONFIGURED else None
    if form and form.is_valid():
        queue_recovery(form.cleaned_data["login"], get_site_url(request))
        text = "If that account has an e-mail address, a link is on its way."
        return render_notice(request, "Check your e-mail", text)
    return render(request, "courses/accounts/request_recovery.html", {"form": form})


@never_cache
def recover_account(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Set a new password for the account of a recovery link, and sign it in."""
    user = find_account_to_recover(user_id, token)
    if user is None:
        text = "It has been used or has expired. Ask for another."
        return render_notice(request, "This link no longer works", text, 404)
    form = NewPasswordForm(request, user)
    if form.is_valid():
        services.complete_recovery(user, token, form.cleaned_data["password"])
        return sign_in_and_redirect(request, user)
    context = {
        "form": form,
        "heading": "Choose a new password",
        "lede": f"Your username is {user.username}.",
        "button": "Save and sign in",
    }
    return render(request, "courses/form.html", context)


@require_POST
def send_verification(request: HttpRequest) -> HttpResponse:
    """Mail a verification link to the account's unverified address."""
    user = require_account(request)
    if queue_verification(user, get_site_url(request)):
        messages.success(request, f"A verification link is on its way to {user.email}.")
    elif can_verify_email(user):
        messages.error(request, "Several links have been sent already. Use one of them, or wait an hour.")
    return redirect("courses:account")


@never_cache
def verify_email(request: HttpRequest, token: str) -> HttpResponse:
    """Verify the address on a POST.

    This requires the account's session, so that a recipient cannot verify a stranger's account by mistake.
    """
    user = require_account(request)
    if not verification_tokens.check_token(user, token):
        text = (
            f"It has expired, or it is not for the current address of your account, {user.username}. "
            "You can ask for a new link on your Account page."
        )
        return render_notice(request, "This link cannot be used", text, 404)
    if request.method == "POST":
        services.mark_email_verified(user.pk, user.email)
        messages.success(request, "Your e-mail address is verified.")
        return redirect("courses:account")
    context = {
        "heading": "Verify your e-mail address",
        "lede": f"Confirm that {user.email} is the address of your account, {user.username}.",
        "button": "Verify my address",
    }
    return render(request, "courses/form.html", context)
