"""Forms for signing in, signing up, account details, passwords and site settings."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.core.validators import RegexValidator
from django.http import HttpRequest

from courses.accounts import passwords
from courses.models import SiteSettings, User, normalize_login
from courses.rate_limits import RateLimitError
from courses.request_data import get_post_data
from courses.selectors import is_sample_account

PASSWORD_HELP = "At least 8 characters. A few unrelated words make a good one."
NO_AUTOCORRECT_ATTRIBUTES = {"autocapitalize": "none", "spellcheck": "false"}

USERNAME_CONFLICT_MESSAGE = "That username has just been taken. If you pressed the button twice, sign in."


def build_password_field(label: str, autocomplete: str, **options: Any) -> forms.CharField:
    """Return a password field with the given `autocomplete` attribute. `options` go to `CharField`."""
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, max_length=1000, strip=False, widget=widget, **options)


def authenticate_user(request: HttpRequest, login: str, password: str, error_message: str) -> User:
    """Return the account for `login` and `password`.

    Raise `ValidationError` with `error_message` if they do not match, or with the rate limit's message.
    """
    try:
        user = passwords.check_password(request, login, password)
    except RateLimitError as error:
        raise forms.ValidationError(str(error)) from error
    if user is None:
        raise forms.ValidationError(error_message)
    return user


class SignInForm(forms.Form):
    """Checks a login and password. Once it is valid, `user` is the account."""

    username = forms.CharField(
        label="Username or e-mail",
        max_length=254,
        widget=forms.TextInput({"autocomplete": "username", "autofocus": True, **NO_AUTOCORRECT_ATTRIBUTES}),
    )
    password = build_password_field("Password", "current-password")

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(get_post_data(request))
        self.request = request

    def clean(self) -> None:
        if not self.errors:
            login, password = self.cleaned_data["username"], self.cleaned_data["password"]
            self.user = authenticate_user(
                self.request, login, password, "That name and password do not match."
            )


class AccountForm(forms.ModelForm[User]):
    """The name, username and address, which signing up and editing an account share."""

    name = forms.CharField(
        label="Your name", max_length=200, widget=forms.TextInput({"autocomplete": "name"})
    )
    username = forms.CharField(
        max_length=150, widget=forms.TextInput({"autocomplete": "username", **NO_AUTOCORRECT_ATTRIBUTES})
    )
    email = forms.EmailField(
        label="E-mail (optional)",
        required=False,
        max_length=254,
        help_text="You can sign in with it instead of your username.",
        widget=forms.EmailInput({"autocomplete": "email"}),
    )

    class Meta:
        model = User
        fields = ["name", "username", "email"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The username is what identifies a sample account, and so what restricts it.
        self.fields["username"].disabled = is_sample_account(self.instance)

    def clean_username(self) -> str:
        if self.fields["username"].disabled:
            return self.instance.username
        username = normalize_login(self.cleaned_data["username"])
        RegexValidator(r"^[\w.+-]+\Z", "Use letters, digits and . + - _ only, with no spaces or @.")(username)
        if User.objects.filter(username=username).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("That username is taken.")
        return username

    def clean_email(self) -> str:
        return normalize_login(self.cleaned_data["email"])


class SignUpForm(AccountForm):
    password = build_password_field("Password", "new-password", help_text=PASSWORD_HELP)

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        details = {name: self.cleaned_data.get(name, "") for name in ("username", "email")}
        password_validation.validate_password(password, User(**details))
        return password

    def build_account(self) -> User:
        """Return the unsaved account. Password hashing is slow, so call this outside a transaction."""
        self.instance.set_password(self.cleaned_data["password"])
        return self.instance


class AccountDetailsForm(AccountForm):
    """Edits a copy of `user`. Changing the username or address requires the current password."""

    current_password = build_password_field(
        "Your password",
        "current-password",
        required=False,
        help_text="Needed to change the username or e-mail.",
    )

    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(get_post_data(request), instance=User.objects.get(pk=user.pk))
        self.request = request

    def clean_current_password(self) -> None:
        if {"username", "email"} & set(self.changed_data):
            password = self.cleaned_data["current_password"]
            authenticate_user(
                self.request, self.instance.username, password, "Type your password to make this change."
            )


class NewPasswordForm(forms.Form):
    """Validates a new password for `user`, entered twice."""

    password = build_password_field("New password", "new-password", help_text=PASSWORD_HELP)
    again = build_password_field("New password again", "new-password")

    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(get_post_data(request))
        self.request, self.user = request, user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        password_validation.validate_password(password, self.user)
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class PasswordChangeForm(NewPasswordForm):
    current_password = build_password_field("Current password", "current-password")
    field_order = ["current_password"]

    def clean_current_password(self) -> None:
        password = self.cleaned_data["current_password"]
        authenticate_user(self.request, self.user.username, password, "That is not your current password.")


class RecoveryRequestForm(forms.Form):
    login = forms.CharField(
        label="Username or e-mail", max_length=254, widget=forms.TextInput(NO_AUTOCORRECT_ATTRIBUTES)
    )


class SiteSettingsForm(forms.ModelForm[SiteSettings]):
    class Meta:
        model = SiteSettings
        fields = ["guest_practice"]
        labels = {"guest_practice": "Visitors may practise without an account"}
        help_texts = {"guest_practice": "When this is off, they are asked to sign in or sign up first."}
