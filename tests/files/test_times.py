from datetime import UTC, datetime

import pytest
from support.service import ids, in_process

from kgrec.errors import InvalidInput
from kgrec.schema.records import Event


def log(*cells):
    return "user_id,item_id,date\n" + "".join(f'u,i{n},"{cell}"\n' for n, cell in enumerate(cells))


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def stored_times(shop):
    return [timestamp for (timestamp,) in shop.events("timestamp")]


NEVER = at(9999, 12, 31)
TIMES = {
    "2024-02-13T15:04:05+01:00": at(2024, 2, 13, 14, 4, 5),
    "2024-02-13 15:04:05.25 UTC": at(2024, 2, 13, 15, 4, 5) + 0.25,
    "2024-02-13 15:04:05 -0130": at(2024, 2, 13, 16, 34, 5),
    "2024-07-13 15:04:05 Europe/Berlin": at(2024, 7, 13, 13, 4, 5),
    "2024-02-13 15:04:05 +0000 UTC": at(2024, 2, 13, 15, 4, 5),
    "2024-02-13 15:04:05 GMT+1": at(2024, 2, 13, 14, 4, 5),
    "2024-02-13 24:00": at(2024, 2, 14),
    "20240213T150405Z": at(2024, 2, 13, 15, 4, 5),
    "2024/2/13": at(2024, 2, 13),
    "2024年2月13日 15:04": at(2024, 2, 13, 15, 4),
    "01.02.2024 15:04": at(2024, 2, 1, 15, 4),
    "2/13/24 12:04 AM": at(2024, 2, 13, 0, 4),
    "2/13/24 3:04\u202fPM EST": at(2024, 2, 13, 20, 4),
    "Tue, 13 Feb 2024 15:04:05 GMT": at(2024, 2, 13, 15, 4, 5),
    "Tue Feb 13 2024 15:04:05 GMT+0100 (Central European Standard Time)": at(2024, 2, 13, 14, 4, 5),
    "Tue Feb 13 15:04:05 2024": at(2024, 2, 13, 15, 4, 5),
    "February 1st, 2024": at(2024, 2, 1),
    "1-Feb-24": at(2024, 2, 1),
    "20240213": at(2024, 2, 13),
    "202402131504": at(2024, 2, 13, 15, 4),
    "20240213150405": at(2024, 2, 13, 15, 4, 5),
    "1707836645": at(2024, 2, 13, 15, 4, 5),
    "1707836645500": at(2024, 2, 13, 15, 4, 5) + 0.5,
    "1707836645500000": at(2024, 2, 13, 15, 4, 5) + 0.5,
    "45335.5": at(2024, 2, 13, 12),
    "99991231": NEVER,
    "2958465": NEVER,
    "253402214400": NEVER,
    "253402214400000": NEVER,
}


@pytest.mark.parametrize("spelling", TIMES)
def test_a_time_is_the_same_in_a_file_and_in_a_record(shop, spelling):
    shop.load(log(spelling, "", "NaT"))
    assert stored_times(shop) == [TIMES[spelling], None, None]
    assert Event(user_id="u", item_id="i", timestamp=spelling).timestamp == TIMES[spelling]


def test_one_column_may_mix_every_spelling(shop):
    spellings = [spelling for spelling in TIMES if not spelling.startswith("01.02")]
    shop.load(log(*spellings))
    assert stored_times(shop) == [TIMES[spelling] for spelling in spellings]


def test_the_api_reads_them_too(shop):
    with in_process(shop.settings) as api:
        sent = [*TIMES, 20240213]
        api.post("/interactions", [{"user_id": "u", "item_id": "i", "timestamp": time} for time in sent])
        for refused in ("01/02/2024", "20240230", "2024-02-13 25:00", "nan", True):
            api.post("/interactions", {"user_id": "u", "item_id": "i", "timestamp": refused}, status=422)
    assert stored_times(shop) == [*TIMES.values(), at(2024, 2, 13)]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["20240301", "20240302", "99991231"], NEVER),
        (["20240301", "20240302", "0"], None),
        (["20240301", "20240302", "99999999"], None),
        (["45352", "45353", "2958465"], NEVER),
        (["45352", "45353", "-1"], None),
        (["20240301000000", "20240302000000", "00000000000000"], None),
        (["1709251200", "1709337600", "253402300799"], at(9999, 12, 31, 23, 59, 59)),
        (["2024-03-01", "2024-03-02", "0000-00-00 00:00:00"], None),
        (["01.03.2024", "02.03.2024", "31.12.9999"], NEVER),
    ],
)
def test_a_sentinel_does_not_spoil_its_column(shop, cells, last):
    shop.load(log(*cells))
    assert stored_times(shop) == [at(2024, 3, 1), at(2024, 3, 2), last]


def test_a_typo_among_dates_is_a_bad_row(shop):
    with pytest.raises(InvalidInput, match="line 3, column 'date': '2024032' is not a date"):
        shop.load(log("20240301", "2024032"))


def test_a_count_of_seconds_is_not_taken_for_dates(shop):
    shop.load(log(*range(0, 70_000, 1000)))
    assert stored_times(shop) == list(range(0, 70_000, 1000))


def test_day_or_month_first_is_settled_by_the_column_or_by_the_user(shop):
    with pytest.raises(
        InvalidInput, match=r"line 3, column 'date': '01/02/2024' .* day-first or month-first"
    ):
        shop.load(log("01/01/2024", "01/02/2024"))
    shop.load(log("01/02/2024", "01/13/2024"))
    shop.load(log("03/04/2024"), time_format="day-first")
    shop.load(log("24-05-06"), time_format="%y-%m-%d")
    assert stored_times(shop) == [at(2024, *day) for day in ((1, 2), (1, 13), (4, 3), (5, 6))]


def test_a_date_and_a_time_in_two_columns(shop):
    shop.load("user_id,item_id,Date,Time\nu,i,2024-02-13,15:04\n")
    assert stored_times(shop) == [at(2024, 2, 13, 15, 4)]


def test_a_catalogues_dates_become_iso(shop):
    shop.load(
        "item_id,released,in_shops,launch_date,end date,seen,version,price,updated\n"
        "a,31.01.2024,02/01/2024,20240131,45322,1 Feb 2024 10:30,1.2.10,45322,1995\n"
        "b,15.02.2024,02/13/2024,0,2958465,2024-02-01 10:30,1.2.11,45323,1996\n"
        "c,TBA,,20230320,,,1.3.10,45324,1997\n"
    )
    assert shop.item("a")["attributes"] == {
        "released": ["2024-01-31"],
        "in_shops": ["2024-02-01"],
        "launch_date": ["2024-01-31"],
        "end date": ["2024-01-31"],
        "seen": ["2024-02-01T10:30:00Z"],
        "version": ["1.2.10"],
        "price": 45322,
        "updated": 1995,
    }
    assert "launch_date" not in shop.item("b")["attributes"]
    assert shop.item("c")["attributes"]["released"] == ["TBA"]


def test_a_catalogues_ambiguous_dates_need_a_choice(shop):
    content = "item_id,released\na,01/02/2024\n"
    with pytest.raises(InvalidInput, match=r"line 2, column 'released'.*--time-format"):
        shop.load(content)
    for spelling, expected in (("month-first", "2024-01-02"), ("%d/%m/%Y", "2024-02-01")):
        shop.load(content, time_format=spelling)
        assert shop.item("a")["attributes"] == {"released": [expected]}


def test_a_filter_compares_dates_from_files_and_from_the_api(shop):
    shop.load("item_id,title,released\ni1,A,31.01.2024\ni2,B,15.02.2024\ni3,C,20.03.2023\n")
    with in_process(shop.settings) as api:
        api.call("PUT", "/items/i4", {"attributes": {"released": "1 March 2024"}})
        api.call("PUT", "/items/i5", {"attributes": {"released": "31.12.2023"}})
        api.act("bo", "i1", "i2", "i3", "i4", "i5")
        assert sorted(ids(api.reply("ana", filter="released >= 2024-01-01"))) == ["i1", "i2", "i4"]
