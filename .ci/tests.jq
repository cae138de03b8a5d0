# Filters for the logs of .ci/run.

# The events of go test -json. Any other line becomes output that belongs to no test.
def events: [inputs | (fromjson? | select(.Action?)) // {Action: "output", Output: (. + "\n")}];

def name: "\(.Package) \(.Test)";
def ended(action): map(select(.Test and .Action == action));
def last_lines(count): map(.Output // empty) | join("") | split("\n")[-count:] | join("\n");

def slowest:
  ended("pass") + ended("fail") | sort_by(-.Elapsed)[:10][] | "  \(.Elapsed | round) s\t\(name)";

def counts: "\(ended("pass") | length) passed, \(ended("fail") | length) failed, \(ended("skip") | length) skipped";

def skipped: ended("skip")[] | select(.Test | contains("TestOnGPU") | not) | name;

# The end of what no test printed, such as a compiler's errors. Then that of each test that failed or never ended.
def failures:
  (map(select(.Test == null and (.Output // "" | test("^(ok  |\\?   |PASS$)") | not))) | last_lines(40)),
  (map(select(.Test)) | group_by(name)[]
    | select(any(.Action == "pass" or .Action == "skip") | not)
    | "----- \(.[0] | name)\n\(map(select(.Output // "" | startswith("=== ") | not)) | last_lines(80))");
