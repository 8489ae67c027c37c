"""Form data that was posted after a session expired, stored until the user signs in and returns."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest


@dataclass(frozen=True)
class PendingFormData:
    """The latest pending data of one type of form, stored in the session under the key `name`.

    Existing sessions depend on `name` and on the layout of the stored list.
    """

    name: str

    def store_data(self, request: HttpRequest, path: str, data: object, owner: str = "") -> None:
        """Store the JSON-serialisable `data` for the page at `path`, replacing any earlier data.

        Pass `owner`, such as an assignment instance's ID, if `path` shows each user a different object.
        """
        request.session[self.name] = [path, data, owner] if owner else [path, data]

    def get_data(self, request: HttpRequest, path: str, owner: str = "") -> Any:
        """Return the data stored for `path`, or None. Data stored with an owner requires the same `owner`."""
        stored_path, data, *stored_owner = request.session.get(self.name, (None, None))
        return data if stored_path == path and stored_owner in ([], [owner]) else None

    def pop_data(self, request: HttpRequest, path: str, owner: str = "") -> Any:
        """Return the result of `get_data`, and remove that data from the session."""
        data = self.get_data(request, path, owner)
        if data is not None:
            del request.session[self.name]
        return data
