import pytest

from courses.memberships.services import join_by_code
from courses.rosters.parsing import RosterError, read_roster
from courses.rosters.services import import_roster
from tests.courses.rosters.helpers import post_roster_import, post_roster_preview


def import_text(course, text, **options):
    return import_roster(course, read_roster(text.encode()), **options)


def list_students(course):
    students = course.memberships.filter(role="student").order_by("pk")
    return list(students.values_list("name", "email", "student_id", "section__name", "dropped"))


def test_a_preview_changes_nothing_and_applying_it_twice_adds_once(instructor, course):
    page = post_roster_preview(instructor, "Name,Email,Section\nAna,ana@example.edu,Lab 1")
    assert (list_students(course), course.sections.count()) == ([], 0)
    post_roster_import(instructor, page)
    post_roster_import(instructor, page)
    assert list_students(course) == [("Ana", "ana@example.edu", "", "Lab 1", False)]


def test_another_letter_case_or_lost_leading_zeros_change_nothing(course):
    import_text(course, "Name,Email,ID,Section\nAna,Ana@Example.edu,00417,A")
    plan = import_text(course, "Name,Email,ID,Section\nAna,ana@example.edu,417,a")
    assert (plan.new, plan.changed, plan.unchanged_count) == ([], [], 1)
    assert list_students(course) == [("Ana", "ana@example.edu", "00417", "A", False)]


def test_a_second_file_fills_in_and_updates_but_erases_nothing(course):
    import_text(course, "Name,ID,Section\nAna,1,A\nBen O'Neil,2,A")
    import_text(course, "Name,Email,Section\nAna,ana@example.edu,B\nBen O’Neil,ben@example.edu,")
    assert list_students(course) == [
        ("Ana", "ana@example.edu", "1", "B", False),
        ("Ben O'Neil", "ben@example.edu", "2", "A", False),
    ]


def test_namesakes_with_different_ids_are_two_students(course):
    import_text(course, "Name,ID\nWei Wang,1")
    import_text(course, "Name,ID\nWei Wang,2")
    assert len(list_students(course)) == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Ana,classmate@example.edu,00417", "details of both"),
        ("Somebody Else,else@example.edu,00417", "other details differ"),
        ("Student,,00417\nStudent,student@example.edu,", "both it and row 3"),
    ],
)
def test_one_unclear_row_stops_the_whole_import(course, student, classmate, row, cause):
    before = list_students(course)
    with pytest.raises(RosterError, match=cause):
        import_text(course, f"Name,Email,ID\nNew,new@example.edu,5\n{row}")
    assert list_students(course) == before


def test_the_page_lists_errors_by_row(instructor):
    page = post_roster_preview(instructor, "Name,Email\nAna,nonsense\nBen,<b>x")
    assert "Row 2: “nonsense” is not" in page.text
    assert "Row 3: “&lt;b&gt;x”" in page.text


def test_dropping_and_restoring_happen_only_when_selected(instructor, student, classmate, course):
    course.memberships.filter(pk=classmate.pk).update(dropped=True)
    page = post_roster_preview(instructor, "Name,ID\nClassmate,00418")
    post_roster_import(instructor, page)
    assert [row[-1] for row in list_students(course)] == [False, True]
    post_roster_import(instructor, page, drop="on", restore="on")
    assert [row[-1] for row in list_students(course)] == [True, False]


def test_an_import_attaches_no_account_and_demotes_no_staff(course, instructor, outsider):
    student = join_by_code(outsider, course, "Ana", "1", None)
    import_text(course, "Name,Email,ID\nAna,outsider@example.edu,1\nInstructor,instructor@example.edu,")
    assert course.memberships.get(student_id="1").user is None
    assert course.memberships.get(pk=student.pk).email == ""
    assert course.memberships.get(email="instructor@example.edu").is_instructor


def test_an_import_does_not_query_once_a_student(course, django_assert_max_num_queries):
    text = "Name,ID,Section\n" + "\n".join(f"Student {'x' * (n % 5)},{n + 1},A" for n in range(300))
    with django_assert_max_num_queries(32):
        import_text(course, text)
        assert len(import_text(course, text.replace(",A", ",B")).changed) == 300
    assert course.memberships.filter(section__name="B").count() == 300
