"""The roles and enrolment statuses whose meaning is certain. The instructor is asked about any other."""

import re

from courses.rosters.parsing.settings import EXCLUDE, INCLUDE
from courses.rules import normalize_text


def _parse_terms(text: str) -> frozenset[str]:
    return frozenset(map(normalize_text, text.split(",")))


STUDENT_ROLES = _parse_terms(
    """student, students, student enrollment, learner, participant, pupil, kursmitglied, teilnehmer,
    teilnehmerin, teilnehmer/in, student/in, studentin, studierende, studierender, étudiant, étudiante,
    estudiante, alumno, alumna, estudante, aluno, studente, leerling, opiskelija, студент, 学生"""
)
STAFF_ROLES = _parse_terms(
    """teacher, non-editing teacher, editing teacher, teacher enrollment, co-teacher, instructor, lecturer,
    professor, faculty, ta, ta enrollment, teaching assistant, assistant, tutor, grader, marker, observer,
    observer enrollment, designer, designer enrollment, course builder, course creator, manager,
    administrator, admin, kursadministrator, kursadministratorin, kurstutor, kurstutorin, tutorin, tutor/in,
    trainer, trainer/in, trainer/in ohne bearbeitungsrecht, dozent, dozentin, dozent/in, lehrende, lehrer,
    manager/in, enseignant, enseignante, enseignant non éditeur, gestionnaire, tuteur, professeur, profesor,
    profesora, profesor sin permiso de edición, gestor, docente, docente non editor, moderador, docent,
    leraar, lärare, opettaja, преподаватель, учитель, 教师, 助教"""
)
ENROLLED_STATUSES = _parse_terms(
    """enrolled, active, current, registered, web registered, registered web, added, confirmed, aktiv,
    angemeldet, eingeschrieben, zugelassen, actif, inscrit, inscrite, activo, activa, matriculado,
    matriculada, inscrito, inscrita, ativo, attivo, iscritto, actief"""
)
UNENROLLED_STATUSES = _parse_terms(
    """dropped, drop, drop/delete, web drop, web dropped, withdrawn, withdrew, withdraw, suspended, inactive,
    unenrolled, not enrolled, not current, deleted, cancelled, canceled, waitlisted, waitlist, waiting,
    abgemeldet, inaktiv, gesperrt, exmatrikuliert, storniert, warteliste, inactif, suspendu, désinscrit,
    inactivo, suspendido, baja, retirado, inativo, suspenso, trancado, sospeso, ritirato"""
)
TRUE_VALUES = _parse_terms("yes, y, true, 1, x, ja, oui, sí, sim")
FALSE_VALUES = _parse_terms("no, n, false, 0, nein, non, não")
# For a column of yes and no: whether yes means that the student is enrolled.
FLAG_HEADINGS = {
    "suspended": False,
    "dropped": False,
    "withdrawn": False,
    "availability": True,
    "active": True,
    "enrolled": True,
}


def is_exclusion_term(field: str, value: str) -> bool:
    """Return whether `value` has a staff role or unenrolled status, as "Withdrawn 3 Oct" does."""
    terms = STAFF_ROLES if field == "role" else UNENROLLED_STATUSES
    parts = filter(None, map(str.split, re.split(r"[,;:(]| - ", value)))
    return any(
        normalize_text(words[0]) in terms or normalize_text("".join(words)) in terms for words in parts
    )


def classify_value(field: str, heading: str, value: str) -> str | None:
    """Return INCLUDE or EXCLUDE for a `value` of the field "role" or "status", or None if it is unknown."""
    if field == "role":
        # Moodle lists all of a person's roles in one cell. A student who is also staff is a question.
        roles = set(map(normalize_text, re.split("[,;]", value)))
        return INCLUDE if roles <= STUDENT_ROLES else EXCLUDE if roles <= STAFF_ROLES else None
    status = normalize_text(value)
    if normalize_text(heading) in FLAG_HEADINGS and status in TRUE_VALUES | FALSE_VALUES:
        return INCLUDE if (status in TRUE_VALUES) == FLAG_HEADINGS[normalize_text(heading)] else EXCLUDE
    return INCLUDE if status in ENROLLED_STATUSES else EXCLUDE if status in UNENROLLED_STATUSES else None
