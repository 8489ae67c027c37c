import json
import os
import signal
import socket
import stat
from contextlib import closing
from http.client import HTTPConnection
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from django.urls import reverse

from tests.live.site import Site, has_exited, wait_until


def fetch_health(site):
    try:
        return json.load(urlopen(f"{site.url}/health", timeout=10))
    except OSError:
        return None


def is_port_free(site):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", site.port)) != 0


def test_a_first_start_is_private_and_ctrl_c_stops_everything(new_site):
    server = new_site.start_server()
    assert stat.S_IMODE((new_site.data_directory / "secret-key").stat().st_mode) == 0o600
    assert stat.S_IMODE(new_site.data_directory.stat().st_mode) == 0o700
    assert urlopen(new_site.setup_url).status == 200
    wait_until(lambda: all(fetch_health(new_site)["workers"].values()), "both workers")

    with pytest.raises(HTTPError, match="403"):
        urlopen(new_site.setup_url, data=b"")
    assert "POST /setup/***/ 403" in new_site.log
    assert new_site.log.count(new_site.setup_url.split("/")[-2]) == 1
    with pytest.raises(HTTPError, match="400"):
        urlopen(Request(new_site.setup_url, headers={"Host": "elsewhere.example"}))

    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0
    assert all(map(has_exited, new_site.get_pids(r"[\w ]+")))
    assert is_port_free(new_site)


def test_a_killed_web_server_is_replaced_and_a_killed_supervisor_leaves_none(new_site):
    server = new_site.start_server("--web-processes", 1, command="web")
    os.kill(new_site.get_pids("web server")[0], signal.SIGKILL)
    wait_until(
        lambda: len(new_site.get_pids("web server")) == 2 and fetch_health(new_site), "a new web server"
    )
    server.kill()
    wait_until(lambda: is_port_free(new_site) and has_exited(new_site.get_pids("web server")[1]), "the end")


def test_a_port_in_use_is_reported_before_any_file_is_created(new_site):
    with socket.create_server(("127.0.0.1", new_site.port)):
        result = new_site.run_command("serve", "--port", new_site.port, check=False)
    assert result.returncode == 1
    assert f"Port {new_site.port} is already in use" in result.stderr
    assert not new_site.data_directory.exists()


def test_the_https_set_up_passes_the_deployment_checks_and_trusts_its_proxy(tmp_path):
    with Site(tmp_path, URL="https://bayes.example.edu", LOG_REQUESTS="true") as site:
        site.run_command("check", "--deploy", "--fail-level", "WARNING")
        site.start_server("--web-processes", 1, command="web")
        headers = {"Host": "bayes.example.edu", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
        with closing(HTTPConnection("127.0.0.1", site.port)) as http:
            http.request("GET", reverse("courses:sign-in"), headers=headers)
            response = http.getresponse()
            response.read()
            assert "max-age" in response.headers["Strict-Transport-Security"]
            assert "Secure" in response.headers["Set-Cookie"]
            assert "192.0.2.7 GET" in site.log
            http.request("GET", "/")
            response = http.getresponse()
            response.read()
            assert response.headers["Location"] == "https://bayes.example.edu/?https-redirect=1"
            http.request("GET", "/?https-redirect=1")
            assert b"The proxy sends no X-Forwarded-Proto header." in http.getresponse().read()
        assert fetch_health(site)["database"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"URL": "bayes.example.edu"}, "should be like https://"),
        ({"DATABASE_URL": "postgres:///bayes"}, "set BAYES_PRACTICE_SECRET_KEY too"),
        ({"EMAIL_URL": "consolemail://"}, "set BAYES_PRACTICE_URL too"),
    ],
)
def test_unusable_settings_are_explained(tmp_path, variables, message):
    with Site(tmp_path, **variables) as site:
        errors = site.run_command("worker", check=False).stderr
    assert message in errors
    assert "Traceback" not in errors


def test_help_and_show_need_no_data_directory(new_site):
    assert "check-problems" in new_site.run_command().stdout
    assert new_site.run_command("show", "beta-mean").stdout
    assert not new_site.data_directory.exists()
