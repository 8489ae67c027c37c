import pytest
from django.core.exceptions import ImproperlyConfigured

from bayes_practice.storage_url import configure_storage


def test_an_s3_url_gives_the_options_and_a_location_without_credentials():
    url = "s3://key:a%2Fb+c@work/bayes/2027/?endpoint=https://s3.example.edu:9000/&region=eu-west-1"
    location, storage = configure_storage(url, has_database_server=False)
    assert location == "s3://work/bayes/2027 at https://s3.example.edu:9000"
    assert storage["OPTIONS"] == {
        "bucket_name": "work",
        "location": "bayes/2027",
        "endpoint_url": "https://s3.example.edu:9000",
        "region_name": "eu-west-1",
        "verify": None,
        "access_key": "key",
        "secret_key": "a/b+c",
    }


def test_the_provider_chain_can_be_chosen_instead_of_keys():
    location, storage = configure_storage("s3://work?credentials=aws", has_database_server=True)
    assert (location, storage["OPTIONS"]["access_key"]) == ("s3://work at AWS", None)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://key:hunter2@work", "does not start with s3://"),
        ("s3://key:hunter2@[work", "is not a URL"),
        ("s3://key:hunter2/x@work", "not percent-encoded"),
        ("s3://key:hunter2@work/../x", "invalid bucket or prefix"),
        ("s3://key:hunter2@", "invalid bucket or prefix"),
        ("s3://key:hunter2@work?hunter2=1", "an option other than"),
        ("s3://key:hunter2@work?endpoint=s3.example.edu", "option endpoint"),
        ("s3://key:hunter2@work?endpoint=", "option endpoint"),
        ("s3://key:x@work?endpoint=https://key:hunter2@s3.example.edu", "option endpoint"),
        ("s3://work", "needs either"),
        ("s3://hunter2@work", "needs either"),
        ("s3://key:hunter2@work?credentials=aws", "needs either"),
    ],
)
def test_an_invalid_url_is_refused_without_quoting_it(url, reason):
    with pytest.raises(ImproperlyConfigured, match=reason) as raised:
        configure_storage(url, has_database_server=False)
    assert "hunter2" not in str(raised.value)
