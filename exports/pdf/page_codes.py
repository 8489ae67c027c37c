"""Draws the QR codes of a scannable paper."""

import zxingcpp

from exports.pdf.page_layout import PageCode


def write_page_codes(last_page: PageCode) -> str:
    """Return the Typst line that defines `page-codes`: an SVG image for each page up to `last_page`."""
    pages = (last_page._replace(page_number=number) for number in range(1, last_page.page_number + 1))
    return f"#let page-codes = ({''.join(f'```\n{_draw_code(page)}```.text,' for page in pages)})\n"


def _draw_code(page: PageCode) -> str:
    barcode = zxingcpp.create_barcode(
        page.format_text(), zxingcpp.BarcodeFormat.QRCode, ec_level="Q", version=2
    )
    return barcode.to_svg(add_quiet_zones=False)
