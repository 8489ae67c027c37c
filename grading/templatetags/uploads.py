"""The filter that `grading/written/files.html` uses: `{% load uploads %}`."""

from django import template

from grading.uploads.presenters import list_file_blocks

register = template.Library()
register.filter(list_file_blocks)
