"""The known column headings, and the field that each one names."""

import re
from collections.abc import Sequence

from courses.rules import normalize_text

# Best first, where a file has several. English, then what Moodle, Canvas and registrars write elsewhere.
HEADINGS = {
    "name": """full name, student name, student full name, name, student, students, names, display name,
        sortable name, legal name, name last first, last first, last name first name, surname first name,
        first and last name, learner, learner name, participant, participant name, pupil, candidate,
        candidate name, vollständiger name, name vorname, studierende, studierender, teilnehmer, nom complet,
        nom prénom, nom et prénom, nom, étudiant, nombre completo, nombre y apellidos, apellidos y nombre,
        nombre, nombres, estudiante, alumno, nome completo, nome, aluno, studente, volledige naam, naam, namn,
        navn, nimi, imię i nazwisko, ФИО, 姓名, 氏名, 이름""",
    "first": """first name, first names, given name, given names, forename, forenames, first, fname, given,
        legal first name, preferred first name, preferred name, vorname, prénom, voornaam, förnamn, fornavn,
        etunimi, imię, jméno, имя, 名""",
    "last": """last name, surname, family name, last, lname, family, legal last name, nachname, familienname,
        nom de famille, apellidos, apellido, cognome, sobrenome, apelido, achternaam, efternamn, etternavn,
        efternavn, sukunimi, nazwisko, příjmení, фамилия, 姓, nom patronymique, primer apellido,
        apellido paterno, apellido 1, 1er apellido, primer cognom, cognoms""",
    "second_last": """second surname, second last name, segundo apellido, apellido materno, apellido 2,
        2º apellido, segon cognom""",
    "email": """email, email address, university email, school email, campus email, institutional email,
        primary email, email id, emails, mail, mail address, e-mail-adresse, mailadresse, adresse de courriel,
        adresse e-mail, adresse mail, adresse électronique, courriel, dirección de correo, correo electrónico,
        dirección de correo electrónico, dirección email, correo,
        endereço de e-mail, indirizzo email, e-mailadres, e-post,
        e-postadress, e-postadresse, sähköposti, sähköpostiosoite, adres e-mail, адрес электронной почты,
        邮箱, 电子邮件, メールアドレス""",
    "student_id": """sis user id, student id, student id number, student number, student no, student num,
        student nr, student #, id number, id no, id #, sis id, sid, university id, campus id, banner id,
        emplid, org defined id, uin, matriculation number, matric number, matric no, matric,
        registration number, reg no, enrolment number, enrollment number, roll number, roll no,
        candidate number, matrikelnummer, matrikelnr, matr nr, id-nummer, numéro d'identification,
        numéro étudiant, numéro d'étudiant, n° étudiant, code étudiant, matricule, número de id, matrícula,
        matricola,
        número de identificação, codice identificativo, studentnummer, opiskelijanumero, numer indeksu,
        学号, 学籍番号, 학번, id""",
    "username": """sis login id, username, login id, login, login name, net id, user id, user, uid,
        anmeldename, benutzername, nom d'utilisateur, identifiant, nombre de usuario, usuario,
        nome de usuário, nome utente, gebruikersnaam, användarnamn, 用户名""",
    "section": """section, sections, section name, section number, section no, section #, section id,
        section code, section membership, course section,
        class section, lab section, discussion section, sec, tutorial,
        tutorial group, lab group, recitation, lab, group, groups, class, gruppe, gruppen, übungsgruppe,
        abschnitt, groupe, groupes, sección, grupo, grupos, turma, sezione, gruppo,
        gruppi, groep, groepen, grupp, 班级""",
    "role": "role, roles, course role, role name, rolle, rollen, rol, ruolo, papel, rola, роль, 角色",
    "status": """enrolment status, enrollment status, registration status, reg status, enrollment state,
        status, suspended, dropped, withdrawn, availability, active, enrolled, statut, estado, stato,
        situação""",
}

# Moodle ends a grade item's heading with its display type, and Canvas with its ID.
GRADE_ITEM_SUFFIX = re.compile(
    r"\((Real|Percentage|Letter|Feedback|Punkte|Prozent|Note|Brut"
    r"|Pourcentage|Lettre|Porcentaje|Letra|\d{3,})\)$"
)


FIELDS_BY_HEADING = {
    normalize_text(heading): (field, rank)
    for field, headings in HEADINGS.items()
    for rank, heading in enumerate(headings.split(","))
}


def classify_heading(cell: str) -> tuple[str, int] | None:
    """Return the field that the heading `cell` names, and its rank among that field's headings."""
    heading = normalize_text(cell)
    if heading in FIELDS_BY_HEADING:
        return FIELDS_BY_HEADING[heading]
    if GRADE_ITEM_SUFFIX.search(cell.strip()):
        return None
    bare = normalize_text(re.sub(r"\(.*", "", cell[:100]))
    for spelling in (bare, bare.removeprefix("student"), bare.removeprefix("students")):
        if spelling in FIELDS_BY_HEADING:
            # Gradebooks put an ID or a display type after a grade item: "Lab (501)", "Lab (Real)".
            is_grade_item = FIELDS_BY_HEADING[spelling][0] == "section" and re.search(r"\([^)]{2}", cell)
            return None if is_grade_item and not spelling.startswith("sec") else FIELDS_BY_HEADING[spelling]
    return None


def find_columns(header: Sequence[str]) -> dict[str, int]:
    """Return the column index of each field that `header` names, using the best-ranked heading."""
    meanings = [
        (meaning, index) for index, cell in enumerate(header) if cell and (meaning := classify_heading(cell))
    ]
    return {field: index for (field, _), index in sorted(meanings, reverse=True)}
