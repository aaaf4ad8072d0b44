import signal
import subprocess
from contextlib import ExitStack

import redis
from pydantic import SecretStr
from support.servers import free_port, program, relay, running_redis, wait_until
from support.service import in_process, served

from kgrec.service import metrics


def test_redis_holding_garbage_full_hung_or_stopped_costs_only_speed(sqlite_settings, trained):
    settings, users = trained(sqlite_settings), ["u1", "u2", "u3"]
    with running_redis() as (url, process), served(settings, "--no-worker", KGREC_REDIS_URL=url) as api:
        server, right = redis.from_url(url), [api.reply(user_id) for user_id in users]

        def answers_rightly():
            assert [api.reply(user_id) for user_id in users] == right
            return True

        def fills_again():
            server.flushall()
            wait_until(lambda: answers_rightly() and server.dbsize() == len(users), pause=0.3)

        fills_again()
        first, second, third = server.keys()
        server.mset({first: server.get(second), second: b"\xff" * 804})
        server.delete(third)
        server.rpush(third, "a list")
        answers_rightly()

        server.flushall()
        server.config_set("maxmemory", 1)
        wait_until(lambda: answers_rightly() and "Redis is failing" in api.process.log.read_text())
        server.config_set("maxmemory", 0)

        process.send_signal(signal.SIGSTOP)
        answers_rightly()
        process.send_signal(signal.SIGCONT)
        fills_again()

        process.kill()
        answers_rightly()
        api.act("u1", seen := right[0]["items"][0]["item_id"])
        assert seen not in api.top("u1")


def comes_to_hit(settings, url):
    """Ask for 30 lists at once, until all of them come from the cache."""
    batch = {"requests": [{"user_id": f"u{number}"} for number in range(30)]}

    def hits():
        return metrics.OWN.get_sample_value("kgrec_cache_lookups_total", {"result": "hit"})

    with in_process(settings.model_copy(update={"redis_url": SecretStr(url)})) as api:
        right = api.post("/recommendations/batch", batch)

        def all_hit():
            before = hits()
            assert api.post("/recommendations/batch", batch) == right
            return hits() - before == 30

        return wait_until(all_hit, 30)


def test_redis_with_tls_hits_although_its_handshake_is_slow(sqlite_settings, trained, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ("--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate)
    with running_redis(*tls, "--tls-auth-clients", "no"), relay(port, delay=0.2) as far_away:
        url = f"rediss://127.0.0.1:{far_away}?ssl_ca_certs={certificate}"
        assert comes_to_hit(trained(sqlite_settings), url)


def test_a_redis_cluster_hits_on_every_node(sqlite_settings, trained, tmp_path):
    with ExitStack() as stack:
        urls, buses = [], [free_port(), free_port()]
        for bus in buses:
            options = ("--cluster-port", bus, "--cluster-config-file", tmp_path / f"{bus}.conf")
            urls.append(stack.enter_context(running_redis("--cluster-enabled", "yes", *options))[0])
        nodes = list(map(redis.from_url, urls))
        for half, node in enumerate(nodes):
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", 8192 * half, 8192 * half + 8191)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", urls[1].rpartition(":")[2], buses[1])
        wait_until(lambda: all(b"cluster_state:ok" in n.execute_command("CLUSTER", "INFO") for n in nodes))
        assert comes_to_hit(trained(sqlite_settings), urls[0])
        assert all(node.dbsize() for node in nodes)
