import pytest

from exports.lms.question_groups import QuestionGroupBuilder


@pytest.fixture
def exported_variants(monkeypatch):
    """The variants that go into an export, in the file's order."""
    variants, build_groups = [], QuestionGroupBuilder.build_groups

    def record_groups(*arguments):
        groups = build_groups(*arguments)
        variants.extend(variant for group in groups for variant in group.variants)
        return groups

    monkeypatch.setattr(QuestionGroupBuilder, "build_groups", record_groups)
    return variants
