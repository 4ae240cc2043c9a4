import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import run, write
from tests.support import installed

pytestmark = pytest.mark.programs

FILES = {
    "settings.gradle": "",
    "build.gradle": """
        plugins { id 'java' }
        dependencies { testImplementation files(System.getenv('JARS').split(':')) }
        """,
    "src/test/java/KettleTest.java": """
        import org.junit.*;
        public class KettleTest {
          @Test public void fine() {}
          @Test public void broken() { throw new IllegalStateException("no"); }
          @Test public void unmet() { Assume.assumeTrue(false); }
          @Test @Ignore public void later() {}
        }
        """,
    "src/test/java/HookTest.java": """
        import org.junit.*;
        public class HookTest {
          @BeforeClass public static void open() { throw new IllegalStateException("no"); }
          @Test public void never() {}
        }
        """,
}
JARS = ("junit/junit/4.x/junit-4.x.jar", "org/hamcrest/hamcrest/debian/hamcrest-debian.jar")


def test_junit(tmp_path):
    run(
        write(tmp_path, FILES),
        *(installed("gradle/bin/gradle"), "--offline", "--no-daemon", "test"),
        JARS=":".join(str(installed(f"maven/{jar}")) for jar in JARS),
        JAVA_HOME=str(installed("gradle/lib/jvm")),
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # for a short-lived JVM
        GRADLE_USER_HOME=str(tmp_path / "home"),
    )
    reports = (tmp_path / "build/test-results/test").glob("*.xml")
    assert histories([trial for report in reports for trial in read(report, "junit")]) == {
        "KettleTest::fine": "passed",
        "KettleTest::broken": "failed",
        "KettleTest::unmet": "skipped",
        "KettleTest::later": "skipped",
        "HookTest::classMethod": "failed",
    }
