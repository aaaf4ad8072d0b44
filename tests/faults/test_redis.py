import signal

import redis
from support.servers import running_redis, wait_until
from support.service import served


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
        answers_rightly()
        server.config_set("maxmemory", 0)

        process.send_signal(signal.SIGSTOP)
        answers_rightly()
        process.send_signal(signal.SIGCONT)
        fills_again()

        process.kill()
        answers_rightly()
        api.act("u1", seen := right[0]["items"][0]["item_id"])
        assert seen not in api.top("u1")
