from courses.relations import transfer_references


def test_rows_move_unless_the_target_has_their_counterpart(student, classmate, other_course):
    movable = other_course.memberships.create(user=student.user, name="S")
    assert transfer_references(student.user, classmate.user) == 1
    assert set(classmate.user.memberships.all()) == {classmate, movable}
    assert list(student.user.memberships.all()) == [student]
