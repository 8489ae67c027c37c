"""Included by `courses.urls`, so these names are in the `courses` namespace."""

from django.urls import path

from courses.accounts.views import authentication, links, site

urlpatterns = [
    path("sign-in/", authentication.sign_in, name="sign-in"),
    path("sign-up/", authentication.sign_up, name="sign-up"),
    path("sign-out/", authentication.sign_out, name="sign-out"),
    path("account/", authentication.edit_account, name="account"),
    path("account/password/", authentication.change_password, name="password"),
    path("account/forgotten/", authentication.request_recovery, name="forgotten"),
    path("account/recover/<int:user_id>/<slug:token>/", authentication.recover_account, name="recover"),
    path("account/verify/", authentication.send_verification, name="send-verification"),
    path("account/verify/<slug:token>/", authentication.verify_email, name="verify-email"),
    path("setup/<slug:token>/", site.set_up_site, name="setup"),
    path("site/", site.edit_site_settings, name="site"),
    path("link/<slug:token>/", links.open_link, name="link"),
    path("courses/<int:course_id>/people/links/", links.issue_course_links, name="links"),
    path(
        "courses/<int:course_id>/people/<int:membership_id>/link/",
        links.issue_membership_link,
        name="membership-link",
    ),
]
