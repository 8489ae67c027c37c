"""Runs a form's view once, and gives each repeat of the request the first response.

The middleware is above those for sessions, CSRF and messages, so the stored response has their cookies, and
a repeat is recognised although the first response rotated the CSRF secret.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from bayes_practice.idempotency.claims import (
    FormClaim,
    FormClaimLostError,
    delete_if_unchanged,
    is_lease_expired,
)
from bayes_practice.idempotency.keys import RequestKeys, derive_keys
from bayes_practice.idempotency.models import RETENTION, FormSubmission
from bayes_practice.idempotency.receipts import (
    confirm_receipt,
    generate_receipt_number,
    is_result_displayed,
    set_receipt,
)
from bayes_practice.idempotency.responses import decrypt_response, encrypt_response
from courses.request_data import RECEIVED_AT_KEY

POLL_SECONDS = 0.1
# A repeat waits for the first response until the first request is this old.
RESPONSE_TIMEOUT = timedelta(seconds=30)

logger = logging.getLogger(__name__)


class IdempotencyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if keys := derive_keys(request):
            return self._run_or_replay(request, keys)
        response = self.get_response(request)
        if request.method == "GET":
            confirm_receipt(request, response)
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        """Return a 409 if the claim was lost. The browser discards it and waits for the repeat."""
        return _render_conflict() if isinstance(exception, FormClaimLostError) else None

    def _run_or_replay(self, request: HttpRequest, keys: RequestKeys) -> HttpResponse:
        while True:
            existing = FormSubmission.objects.filter(digest=keys.digest).first()
            if existing is None:
                if claim := FormClaim.acquire(keys.digest):
                    return self._run_view(request, keys, claim)
            elif _is_superseded(request, existing) and delete_if_unchanged(existing):
                continue
            elif existing.receipt_number or existing.age > RESPONSE_TIMEOUT:
                return _replay_response(request, keys, existing)
            elif RECEIVED_AT_KEY in request.META:
                # The site's own server runs a deferred request again, and frees its connection meanwhile.
                response = _render_conflict()
                response.is_deferred = True  # type: ignore[attr-defined]
                return response
            else:
                time.sleep(POLL_SECONDS)

    def _run_view(self, request: HttpRequest, keys: RequestKeys, claim: FormClaim) -> HttpResponse:
        with connection.execute_wrapper(claim.guard_writes):
            response = self.get_response(request)
        try:
            _store_response(request, response, keys, claim)
        except DatabaseError:
            # The view's outcome stands, so its response is still the right one to send.
            logger.exception("The response to a form could not be stored for repeats.")
        return response


def _store_response(
    request: HttpRequest, response: HttpResponse, keys: RequestKeys, claim: FormClaim
) -> None:
    # A request that wrote nothing, such as an invalid form, can simply run again.
    if claim.release_if_unwritten():
        return
    receipt_number = generate_receipt_number()
    if response.status_code >= 500:
        claim.store_response(receipt_number, None)
    else:
        claim.store_response(receipt_number, encrypt_response(request, response, keys.encryption_key))
        set_receipt(request, response, receipt_number)


def _is_superseded(request: HttpRequest, existing: FormSubmission) -> bool:
    """Return whether `request` must run the view although `existing` is an identical request."""
    if is_lease_expired(existing) or existing.age > RETENTION:
        return True
    return bool(existing.receipt_number and is_result_displayed(request, existing.receipt_number))


def _replay_response(request: HttpRequest, keys: RequestKeys, existing: FormSubmission) -> HttpResponse:
    if existing.receipt_number and existing.encrypted_response:
        response = decrypt_response(request, bytes(existing.encrypted_response), keys.encryption_key)
        if response is not None:
            set_receipt(request, response, existing.receipt_number)
            return response
    return _render_conflict()


def _render_conflict() -> HttpResponse:
    return HttpResponse(render_to_string("errors/already_submitted.html"), status=409)
