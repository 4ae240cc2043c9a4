from tests.formats.opening import trials_in, values

RUN = """<TestRun id="run-7" xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
<Results>
  <UnitTestResult testId="1" testName="Shop.Till.Opens" outcome="Failed" duration="00:01:02.5000000"
      startTime="2026-03-01T13:00:00.1234567+01:00">
    <Output><ErrorInfo><Message>System.IOException : jammed</Message></ErrorInfo></Output>
  </UnitTestResult>
  <UnitTestResult testId="2" testName="Opens" outcome="Failed"><InnerResults>
    <UnitTestResult testId="2" testName="Opens" outcome="Aborted" startTime="2026-03-02T00:00:02Z"/>
    <UnitTestResult testId="2" testName="Opens" outcome="Passed" startTime="2026-03-02T00:00:01Z"/>
  </InnerResults></UnitTestResult>
  <UnitTestResult testId="3" testName="Later" outcome="NotExecuted" startTime="2026-03-03T00:00Z"/>
</Results>
<TestDefinitions>
  <UnitTest id="1"><TestMethod className="Shop.Till"/></UnitTest>
  <UnitTest id="2"><TestMethod className="Shop.Door, Shop, Version=1.0.0.0"/></UnitTest>
</TestDefinitions></TestRun>"""


def test_rows_count_and_their_summary_does_not(tmp_path):
    assert values(trials_in(tmp_path, RUN), "case_id", "outcome") == [
        ("Shop.Till::Opens", "failed"),
        ("Shop.Door::Opens", "passed"),
        ("Shop.Door::Opens #2", "ungradable"),
        ("Later", "skipped"),
    ]


def test_the_fields_of_a_result(tmp_path):
    names = "run_id", "duration_s", "started_at", "failure_class", "message"
    assert values(trials_in(tmp_path, RUN), *names)[0] == (
        "run-7",
        62.5,
        "2026-03-01T12:00:00.123456Z",
        "System.IOException",
        "System.IOException : jammed",
    )
