-- From format 1 to 2: a job is known by its text, a log may hold several jobs, and one job can be judged without
-- reading all the others. migrate_functions.go has the functions.

-- Every file that was read, so as not to read it again.
CREATE TABLE log (
    path      TEXT PRIMARY KEY,
    signature TEXT NOT NULL,     -- changes when the log or the way it is read changes
    seen      INTEGER NOT NULL,  -- when it had that signature, in nanoseconds since 1970
    job       INTEGER,           -- the last in it; NULL if it is no job's log
    length    INTEGER,           -- of the text from which that job was stored; NULL if the job has more than this log
    sum       INTEGER            -- of that text
) WITHOUT ROWID;
INSERT INTO log SELECT path, stamp, seen, job, number_from_end(identity, 2), number_from_end(identity, 1) FROM source;

-- What tells a job from others, and the two keys by which a reading finds it.
CREATE TABLE fingerprint (
    job         INTEGER PRIMARY KEY,
    id          TEXT,
    named       INTEGER NOT NULL,
    head        INTEGER,
    fingerprint TEXT NOT NULL  -- JSON object
);
INSERT INTO fingerprint
SELECT key, id, id IS NOT NULL AND (workload IS NOT NULL OR job.log LIKE 'slurm-' || id || '%'), (length << 32) | sum,
       json_object('Untraced', json('true'),
                   'SideFiles', (SELECT count(*) FROM node WHERE node.job = key)
                       + (script IS NOT NULL) + (sweep IS NOT NULL),
                   'Errors', json_object('Text', json_object('Bytes',
                       EXISTS (SELECT 1 FROM finding WHERE finding.job = key AND file NOT LIKE '%.json')
                       OR EXISTS (SELECT 1 FROM run WHERE run.job = key AND file IS NOT NULL))))
FROM job LEFT JOIN log ON log.path = job.path;
CREATE INDEX fingerprint_by_id ON fingerprint (id) WHERE id IS NOT NULL;
CREATE INDEX fingerprint_by_head ON fingerprint (head, named);

ALTER TABLE job ADD COLUMN first_line INTEGER;
ALTER TABLE job ADD COLUMN redated TEXT;
ALTER TABLE job ADD COLUMN supplied TEXT;
ALTER TABLE job ADD COLUMN target TEXT;
ALTER TABLE run ADD COLUMN definitions TEXT;  -- JSON array
ALTER TABLE run ADD COLUMN gpu_results TEXT;  -- JSON array
ALTER TABLE finding ADD COLUMN gpus TEXT;     -- JSON array

-- A job that was dated in the future counts from when it was collected.
UPDATE job SET redated = (
    SELECT strftime('%Y-%m-%dT%H:%M:%SZ', seen / 1000000000, 'unixepoch') FROM log, brief
    WHERE log.path = job.path AND brief.job = key AND date > seen / 1000000000 + 300);
UPDATE brief SET date = (SELECT strftime('%s', redated) FROM job WHERE key = brief.job)
WHERE job IN (SELECT key FROM job WHERE redated IS NOT NULL);
UPDATE swept SET date = (SELECT date FROM brief WHERE brief.job = swept.job);

-- Format 1 knew fewer kinds of secret.
UPDATE finding SET evidence = redact(evidence), context = redact_json(context)
WHERE evidence <> redact(evidence) OR context <> redact_json(context);
UPDATE job SET label = redact(label), image = redact(image), profile = redact(profile), script = redact(script),
    parameters = redact_json(parameters), env = redact_json(env),
    matrix = redact_json(matrix), nccl = redact_json(nccl),
    sweep = redact_json(sweep), pins = redact_json(pins), stacks = redact_json(stacks)
WHERE coalesce(label, image, profile, script, parameters, env, matrix, nccl, sweep, pins, stacks) IS NOT NULL;
UPDATE run SET nccl = redact_json(nccl) WHERE nccl <> redact_json(nccl);
DELETE FROM checkpoint;

-- What it takes to judge a job and to select it for a report. Jobs are judged by date, path_order and job.
CREATE TABLE summary (
    job        INTEGER PRIMARY KEY,
    is_graded  INTEGER NOT NULL,  -- its verdict rests on its figures, so it has grades and adds to a history
    date       INTEGER NOT NULL,  -- in seconds since 1970
    path_order BLOB NOT NULL,     -- the path in a form that sorts numbers by their value
    file       TEXT NOT NULL,     -- the last part of the path
    path       TEXT NOT NULL,
    id         TEXT NOT NULL,
    hosts      TEXT NOT NULL,     -- with a NUL between them
    figures    BLOB,              -- the values of all series, as little-endian doubles
    summary    TEXT NOT NULL,     -- JSON object: the rest of a judge.Summary
    evidence   TEXT               -- JSON object: a fleet.Evidence, which Go adds to the jobs of format 1
);
INSERT INTO summary
SELECT job, 0, date, path_order(path), file_name(path), path, coalesce(id, ''),
       from_brief(brief, 'hosts'), from_brief(brief, 'figures'), from_brief(brief, 'summary'), NULL
FROM brief JOIN job ON key = job;
UPDATE summary SET is_graded = 1
WHERE json_extract(summary, '$.verdict') = 'unjudged' AND json_extract(summary, '$.runs') IS NOT NULL;
UPDATE summary SET summary = json_set(summary, '$.redated', json('true'))
WHERE job IN (SELECT key FROM job WHERE redated IS NOT NULL);
CREATE INDEX summary_in_order ON summary (is_graded, date, path_order, job);
CREATE INDEX summary_by_file ON summary (file);

-- Copies of the summaries of blessed jobs, so that a baseline outlives its job and its log.
CREATE TABLE baseline (
    seq     INTEGER PRIMARY KEY,
    date    INTEGER NOT NULL,
    path    TEXT NOT NULL,
    id      TEXT NOT NULL,
    hosts   TEXT NOT NULL,
    figures BLOB,
    summary TEXT NOT NULL
);
INSERT INTO baseline
SELECT seq, date, from_brief(brief, 'path'), from_brief(brief, 'id'),
       from_brief(brief, 'hosts'), from_brief(brief, 'figures'), from_brief(brief, 'summary')
FROM blessing;

-- The judge's histories after every few hundred jobs. Like the grades, they hold only as far as the table grading says.
CREATE TABLE snapshot (
    date       INTEGER NOT NULL,
    path_order BLOB NOT NULL,
    job        INTEGER NOT NULL,
    path       TEXT NOT NULL,
    histories  BLOB NOT NULL,
    PRIMARY KEY (date, path_order, job)
);
UPDATE grading SET standards = '';

-- One row: the version of the rules by which the nodes got their states, and the date from which jobs have changed.
CREATE TABLE fleet (
    version    INTEGER NOT NULL,
    stale_from INTEGER
);
INSERT INTO fleet VALUES (0, NULL);

-- The fleet as the jobs before a date have left it. Any row can be deleted.
CREATE TABLE fleet_snapshot (
    until    INTEGER PRIMARY KEY,  -- in seconds since 1970
    snapshot BLOB NOT NULL
);

-- Each node's state. It follows from the summaries and the grades.
CREATE TABLE node_state (
    host        TEXT NOT NULL,
    cluster     TEXT,
    state       TEXT NOT NULL,
    reason      TEXT NOT NULL,
    last_tested TEXT,
    stale_at    TEXT,  -- of a healthy node
    switch      TEXT,
    rack        TEXT,
    jobs        INTEGER NOT NULL,
    failed_jobs INTEGER NOT NULL,
    faults      TEXT,  -- JSON array
    simulated   INTEGER NOT NULL
);

CREATE VIEW node_health AS
SELECT host, cluster, CASE WHEN stale_at < strftime('%Y-%m-%dT%H:%M:%SZ', 'now') THEN 'stale' ELSE state END AS state,
       reason, last_tested, switch, rack, jobs, failed_jobs, faults, simulated
FROM node_state;

DROP TRIGGER forget;
DROP VIEW jobs;
DROP TABLE source;
DROP TABLE brief;
DROP TABLE blessing;

CREATE VIEW jobs AS
SELECT key AS job, id, log, path,
       coalesce((SELECT verdict FROM grade WHERE job = key ORDER BY verdict = 'pass', verdict LIMIT 1), verdict)
           AS verdict,
       simulated, cluster, workload, profile, label, image, nodelist,
       started, ended, modified, exit_status, pins, parameters, env, attempts, versions, nccl,
       hardware, gpus_per_node, matrix_id, matrix, script, first_line, redated, supplied, target
FROM job;

-- The stored status follows from the log alone. Where a run has met its reference, so has each GPU that waited for one.
CREATE VIEW gpu_results AS
SELECT job, run, tool, test, host, gpu_index, uuid,
       CASE WHEN status = 'unjudged' AND run_verdict = 'pass' THEN 'passed' ELSE status END AS status,
       code, figure, value, peers, detail, run_verdict, simulated
FROM (SELECT job, run, tool, json_extract(value, '$.test') AS test, json_extract(value, '$.host') AS host,
             json_extract(value, '$.gpu') AS gpu_index, json_extract(value, '$.uuid') AS uuid,
             json_extract(value, '$.status') AS status, json_extract(value, '$.code') AS code,
             json_extract(value, '$.figure') AS figure, json_extract(value, '$.value') AS value,
             json_extract(value, '$.peers') AS peers, json_extract(value, '$.detail') AS detail, simulated,
             (SELECT verdict FROM grade WHERE grade.job = run.job AND grade.run = run.run) AS run_verdict
      FROM job JOIN run ON job.key = run.job CROSS JOIN json_each(run.gpu_results));

CREATE TRIGGER forget AFTER DELETE ON job BEGIN
    UPDATE grading SET stale_from = (SELECT min(date, coalesce(stale_from, date)) FROM summary WHERE job = old.key)
    WHERE (SELECT is_graded FROM summary WHERE job = old.key);
    UPDATE fleet SET stale_from = (SELECT min(date, coalesce(stale_from, date)) FROM summary WHERE job = old.key);
    DELETE FROM summary WHERE job = old.key;
    DELETE FROM fingerprint WHERE job = old.key;
    DELETE FROM grade WHERE job = old.key;
    DELETE FROM finding WHERE job = old.key;
    DELETE FROM run WHERE job = old.key;
    DELETE FROM detail WHERE job = old.key;
    DELETE FROM node WHERE job = old.key;
    DELETE FROM swept WHERE job = old.key;
END;

CREATE TRIGGER forget_through_view INSTEAD OF DELETE ON jobs BEGIN
    DELETE FROM job WHERE key = old.job;
    DELETE FROM log WHERE path = old.path;
    DELETE FROM checkpoint WHERE path = old.path;
END;
