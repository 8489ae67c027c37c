"""Accounts, courses, memberships, sign-in links, outgoing messages and rate limit counters."""

import secrets
import unicodedata
from decimal import Decimal
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

# Bounds the password hashes that one sign-in by a shared address computes.
MAX_ACCOUNTS_PER_GROUP = 10
# Omits 0, O, 1, I and L, which are easily confused on a projector.
JOIN_CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


def normalize_login(login: str) -> str:
    """Return a username or e-mail address in the form that is stored: NFKC, stripped and lower case."""
    return unicodedata.normalize("NFKC", login).strip().lower()


class UserManager(BaseUserManager["User"]):
    def create_user(self, username: str, password: str | None = None, **fields: Any) -> User:
        """Create and return a user. Without a `password`, it cannot sign in."""
        user = self.model(username=username, **fields)
        user.set_password(password)
        user.save()
        return user

    def find_by_login(self, login: str) -> list[User]:
        """Return the accounts with this username or e-mail address, in any letter case.

        Any number of accounts can have one address. Those that have verified it come first, then the oldest
        and the newest of the others, `MAX_ACCOUNTS_PER_GROUP` of each.
        """
        accounts = self.filter(is_guest=False).order_by("pk")
        if "@" not in login:
            return list(accounts.filter(username=normalize_login(login)))
        accounts = accounts.filter(email=normalize_login(login))
        matches = list(accounts[: MAX_ACCOUNTS_PER_GROUP + 1])
        if len(matches) > MAX_ACCOUNTS_PER_GROUP:
            groups = (accounts.exclude(verified_email=""), accounts, accounts.reverse())
            matches = list({user for group in groups for user in group[:MAX_ACCOUNTS_PER_GROUP]})
        return sorted(matches, key=lambda user: (not user.verified_email, user.pk))


class User(AbstractBaseUser):
    """An account, or a guest, which owns the work of a visitor who has not signed up."""

    username = models.CharField(max_length=150, unique=True)
    name = models.CharField(max_length=200, blank=True)
    # Entered by the user and unverified, so it is not unique: several accounts can have one address.
    email = models.EmailField(blank=True, db_index=True)
    # Equal to `email` once the user has opened a link that was sent to it; otherwise empty.
    verified_email = models.EmailField(blank=True, db_default="", default="")
    is_guest = models.BooleanField(default=False)
    is_instructor = models.BooleanField(default=False)
    is_administrator = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return "Guest" if self.is_guest else self.name or self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Normalise `username` and `email`, and clear `verified_email` if the address has changed."""
        self.username, self.email = normalize_login(self.username), normalize_login(self.email)
        if self.verified_email != self.email:
            self.verified_email = ""
            if "email" in (kwargs.get("update_fields") or ()):
                kwargs["update_fields"] = [*kwargs["update_fields"], "verified_email"]
        super().save(*args, **kwargs)

    @property
    def is_authenticated(self) -> bool:  # type: ignore[override]
        """False for a guest, so that a check for an account never accepts one."""
        return not self.is_guest


class SiteSettings(models.Model):
    """The site-wide settings, in one row."""

    guest_practice = models.BooleanField(default=True)

    def __str__(self) -> str:
        return "Site settings"

    @classmethod
    def get_current(cls) -> SiteSettings:
        """Return the stored row, or an unsaved one with the defaults. Makes one query by primary key."""
        return cls.objects.filter(pk=1).first() or cls(pk=1)


def generate_join_code() -> str:
    """Return ten random characters of `JOIN_CODE_ALPHABET`."""
    return "".join(secrets.choice(JOIN_CODE_ALPHABET) for _ in range(10))


class Course(models.Model):
    """One term of a course. Its deadlines are entered and shown in `time_zone`."""

    title = models.CharField(max_length=200)
    term = models.CharField(max_length=100, blank=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    join_code = models.CharField(max_length=10, unique=True, default=generate_join_code)
    joining_open = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    # Created by `--demo`. Its staff's passwords are printed, so they get no access outside the course.
    is_sample = models.BooleanField(default=False)
    # If set, the course is read-only.
    archived_at = models.DateTimeField(null=True, blank=True)
    # If set, every membership is dropped and a background job is deleting the course's rows.
    deleted_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.title} ({self.term})" if self.term else self.title

    def get_absolute_url(self) -> str:
        # The view is in `grading`, whose URL names this app must not depend on.
        return f"/courses/{self.pk}/"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def formatted_join_code(self) -> str:
        return f"{self.join_code[:5]}-{self.join_code[5:]}"

    @property
    def can_send_mail(self) -> bool:
        return bool(settings.EMAIL_CONFIGURED) and not self.is_sample

    def lock(self) -> None:
        """Lock the course's row until the transaction ends, which serialises changes to its memberships."""
        Course.objects.select_for_update().get(pk=self.pk)


class Section(models.Model):
    """A group of a course's students, which can have its own dates and assistants."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="sections")
    name = models.CharField(max_length=200)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["course", "name"], name="unique_section_name")]

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    INSTRUCTOR = "instructor"
    ASSISTANT = "assistant"
    STUDENT = "student"


class Membership(models.Model):
    """A person's enrolment in a course. Owns graded work. `user` is null until the membership is claimed."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.STUDENT)
    name = models.CharField(max_length=200)
    # Only staff set these three identifiers, because the import and export of marks match on them.
    email = models.EmailField("e-mail", blank=True)
    student_id = models.CharField("student ID", max_length=100, blank=True)
    username = models.CharField(max_length=254, blank=True)
    section = models.ForeignKey(Section, models.SET_NULL, null=True, blank=True, related_name="memberships")
    # The sections whose students an assistant may see. Empty means all sections.
    limited_to = models.ManyToManyField(Section, blank=True, related_name="assistants")
    dropped = models.BooleanField(default=False)
    time_multiplier = models.DecimalField(
        max_digits=4,
        decimal_places=2,
        default=Decimal(1),
        validators=[MinValueValidator(1), MaxValueValidator(10)],
    )
    # True after joining by code: `name` and `declared_id` are self-declared until staff confirm them.
    unconfirmed = models.BooleanField(default=False)
    declared_id = models.CharField(max_length=100, blank=True)
    # Who confirmed a student who joined by code, and when. Null for every other membership.
    confirmed_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["course", "user"], name="unique_membership_user"),
            *(
                models.UniqueConstraint(
                    "course", Lower(field), condition=~Q(**{field: ""}), name=f"unique_membership_{field}"
                )
                for field in ("email", "student_id", "username")
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_instructor(self) -> bool:
        return self.role == Role.INSTRUCTOR

    @property
    def is_student(self) -> bool:
        return self.role == Role.STUDENT

    @property
    def is_staff(self) -> bool:
        return not self.is_student

    @property
    def mail_address(self) -> str:
        """`email`, or else `username` if it is an address: Canvas exports have no e-mail column."""
        return self.email or (self.username if "@" in self.username else "")


class SignInLink(models.Model):
    """The current one-time link of a membership. `digest` is the hash of its token, which is not stored."""

    membership = models.OneToOneField(Membership, models.CASCADE, related_name="sign_in_link")
    digest = models.CharField(max_length=64, unique=True)
    # The membership's account when the link was issued. The link is invalid once that changes.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # The link is invalid once its issuer is dropped, so that former staff cannot use it.
    issuer = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
    # The address that the site sent the link to; empty if staff saw the link.
    mailed_to = models.CharField(max_length=254, blank=True, default="")

    def __str__(self) -> str:
        return f"Sign-in link for {self.membership}"


class OutgoingMessage(models.Model):
    """One e-mail to one recipient. Its text and token are made as it is sent, and are never stored."""

    class Kind(models.TextChoices):
        SIGN_IN_LINK = "sign-in-link", "Sign-in link"
        RECOVERY = "recovery", "Password recovery"
        # Requested by an address that several accounts have, so it has a link for each.
        SHARED_RECOVERY = "shared-recovery", "Password recovery for several accounts"
        VERIFICATION = "verification", "Address verification"

    class State(models.TextChoices):
        WAITING = "waiting"
        # The server is receiving the text. From here on, an interruption must not cause a retry.
        SENDING = "sending"
        SENT = "sent"
        UNCERTAIN = "uncertain"
        FAILED = "failed"
        CANCELLED = "cancelled"

    PENDING_STATES = (State.WAITING, State.SENDING)

    kind = models.CharField(max_length=20, choices=Kind)
    recipient = models.CharField(max_length=254, blank=True)
    site_url = models.TextField()
    # For a sign-in link, the account of `membership` when the message was queued.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # Set for sign-in links only. A membership has only its latest message.
    membership = models.OneToOneField(Membership, models.CASCADE, null=True, related_name="link_message")
    issuer = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")

    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # The server's reply, or another reason for the state.
    detail = models.TextField(blank=True)
    # True if `detail` is about the site's mail server, login or sender, and not about this message.
    is_site_error = models.BooleanField(default=False)
    attempt_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    attempted_at = models.DateTimeField(null=True)
    next_attempt_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "next_attempt_at"])]

    def __str__(self) -> str:
        return f"{self.kind} message {self.pk}"

    @property
    def is_pending(self) -> bool:
        return self.state in self.PENDING_STATES

    @classmethod
    def before_merging_membership(cls, source: Membership, target: Membership) -> None:
        """Delete the message of `source`, whose link does not apply to `target`."""
        cls.objects.filter(membership=source).delete()


class RateLimitCounter(models.Model):
    """The number of events of one subject in one window of a `RateLimit`."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} until {self.expires_at}"
