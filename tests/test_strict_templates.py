from types import SimpleNamespace

import pytest
from django.conf import settings
from django.template import Context, Origin, Template

from tests.strict_templates import UnknownTemplateNameError


def render_source(source):
    template = Template(source, Origin(str(settings.ASSETS_DIR / "templates" / "sample.html")), "sample.html")
    return template.render(Context({"row": SimpleNamespace(title="A", parent=None), "counts": {}}))


@pytest.mark.parametrize(
    "source",
    [
        "{{ row.name }}",
        "{{ column }}",
        "{% if row.name %}{% endif %}",
        "{% if row.title and not row.name %}{% endif %}",
        "{{ row.title|default:row.name }}",
        "{% for child in row.children %}{% endfor %}",
    ],
)
def test_an_unknown_name_is_an_error(source):
    with pytest.raises(UnknownTemplateNameError):
        render_source(source)


def test_an_absent_optional_value_is_blank():
    assert render_source("{{ row.parent.title }}{{ counts.failed }}{% if column %}x{% endif %}") == ""
