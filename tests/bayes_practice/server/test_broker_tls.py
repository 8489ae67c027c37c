import pytest
import redis

from tests.live.services import NotInstalledError, TlsRedis
from tests.live.site import Site

pytestmark = pytest.mark.slow

SEND_MESSAGE = "from jobs.notifications import send_notification; send_notification('bulk')"


@pytest.fixture
def tls_redis():
    try:
        with TlsRedis() as server:
            yield server
    except NotInstalledError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("host", "query", "expected_error"),
    [
        ("localhost", "", "self-signed certificate"),
        ("127.0.0.1", "?ssl_ca_certs={certificate}", "IP address mismatch"),
        ("localhost", "?ssl_ca_certs={certificate}", None),
    ],
)
def test_rediss_verifies_the_certificate_and_the_host_name(tls_redis, tmp_path, host, query, expected_error):
    url = f"rediss://{host}:{tls_redis.tls_port}/0{query.format(certificate=tls_redis.certificate)}"
    with Site(tmp_path, BROKER_URL=url) as site:
        result = site.run_command("shell", "--no-imports", "--command", SEND_MESSAGE, check=False)
    with redis.Redis.from_url(tls_redis.url) as client:
        assert client.llen("bulk") == (0 if expected_error else 1), result.stderr
    assert expected_error is None or expected_error in result.stderr
