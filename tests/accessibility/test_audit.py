INACCESSIBLE_HTML = """<!doctype html><html lang="en"><title>Faults</title>
<style>@media (prefers-color-scheme: dark) { h1 { color: #eee } }</style>
<main><h1>Pale in the dark</h1><input style="width: 500px"></main>"""


def test_the_audit_finds_a_missing_label_low_contrast_in_the_dark_and_overflow(auditor):
    auditor.open_html(INACCESSIBLE_HTML)
    rule_ids = [violation.partition(":")[0] for violation in auditor.find_violations()]
    assert rule_ids == ["label", "dark phone, color-contrast", "overflow"]
