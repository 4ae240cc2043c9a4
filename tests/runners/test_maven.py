import pytest

from tests.formats.reading import read
from tests.formats.runner_samples import histories
from tests.runners.projects import installed, run, write
from tests.support import program

pytestmark = pytest.mark.programs

FILES = {
    "pom.xml": """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
          <dependencies><dependency>
            <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
          </dependency></dependencies>
        </project>
        """,
    "KettleTest.java": """
        package shop;
        import org.junit.*;
        public class KettleTest {
          static int calls;
          @Test public void fine() {}
          @Test public void flaky() { Assert.assertEquals(3, ++calls); }
          @Test public void broken() { throw new IllegalStateException("no"); }
          @Test @Ignore public void later() {}
        }
        """,
}


def test_surefire_reruns(tmp_path):
    root, repository = write(tmp_path, FILES), installed("maven")
    junit = repository / "junit/junit/4.x/junit-4.x.jar"
    run(root, program("javac"), "-cp", junit, "-d", "target/test-classes", "KettleTest.java")
    plugin = "org/apache/maven/plugins/maven-surefire-plugin"
    version = max(jar.parent.name for jar in (repository / plugin).glob("*/*.jar"))
    run(
        root,
        program("mvn"),
        "--offline",
        "--batch-mode",
        f"-Dmaven.repo.local={repository}",
        "-Dsurefire.rerunFailingTestsCount=2",
        f"org.apache.maven.plugins:maven-surefire-plugin:{version}:test",
    )
    assert histories(read(root / "target/surefire-reports/TEST-shop.KettleTest.xml", "junit")) == {
        "shop.KettleTest::fine": "passed",
        "shop.KettleTest::flaky": "failed failed passed",
        "shop.KettleTest::broken": "failed failed failed",
        "shop.KettleTest::later": "skipped",
    }
