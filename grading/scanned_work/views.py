"""Serves the image of a scanned page, or a crop of it."""

import io
from functools import partial
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response
from django.utils.http import quote_etag
from django.views.decorators.http import require_safe
lazy from PIL import Image

from grading.scanned_work.permissions import get_viewable_page
from jobs.rendering import build_object_response

_REGION_PARAMETERS = ("answer", "work", "identity")
_CROP_QUALITY = 88


@require_safe
def show_page_image(request: HttpRequest, page_id: UUID) -> HttpResponse:
    """A browser can keep the image, but must ask before each use, so access is checked every time."""
    page = get_viewable_page(request, page_id)
    try:
        region = {name: int(request.GET[name]) for name in _REGION_PARAMETERS if name in request.GET}
    except ValueError:
        raise Http404 from None
    if page.image is None:
        raise Http404
    bounds = page.get_crop_bounds(**region)
    etag = quote_etag("-".join(map(str, (page.image.digest, page.quarter_turns, *bounds))))
    is_unchanged = bounds == (0, 0, page.width, page.height) and not page.quarter_turns
    transform = None if is_unchanged else partial(_crop_image, page.quarter_turns, bounds)
    return get_conditional_response(request, etag) or build_object_response(
        page.image, {"ETag": etag}, transform
    )


def _crop_image(quarter_turns: int, bounds: tuple[int, int, int, int], content: bytes) -> bytes:
    image = Image.open(io.BytesIO(content), formats=["JPEG"]).rotate(-90 * quarter_turns, expand=True)
    buffer = io.BytesIO()
    image.crop(bounds).save(buffer, "JPEG", quality=_CROP_QUALITY)
    return buffer.getvalue()
