from contextlib import ExitStack

from tests.live.site import Site
from tests.live.smoke_test import run_smoke_test


def test_a_new_site_serves_practice_a_chain_and_a_pdf(new_site, page):
    new_site.start_server()
    run_smoke_test(page, new_site.setup_url, new_site.url, new_site.url)


def test_two_web_servers_and_a_worker_need_no_shared_directory(postgres, redis, tmp_path, page):
    shared = {"DATABASE_URL": postgres.url, "BROKER_URL": redis.url, "SECRET_KEY": "shared" * 10}
    with ExitStack() as stack:
        first, second, worker = (stack.enter_context(Site(tmp_path / name, **shared)) for name in "abc")
        worker.start_command("worker")
        for web in (first, second):
            web.start_server("--web-processes", 1, command="web")
        run_smoke_test(page, second.setup_url, first.url, second.url)
