-- Format 1. The tables are private; the views are the interface (docs/reference/database.md).
-- Nothing here may need an SQLite newer than 3.26, which is the shell on RHEL 8 login nodes.

-- Every file that was read, so as not to read it again.
CREATE TABLE source (
    path     TEXT PRIMARY KEY,
    stamp    TEXT NOT NULL,     -- changes when the log or the way it is read changes
    seen     INTEGER NOT NULL,  -- when it had that stamp, in nanoseconds since 1970
    identity TEXT,              -- stays the same when the log is moved or gzipped
    job      INTEGER            -- NULL if it is no job's log
) WITHOUT ROWID;
CREATE INDEX source_by_identity ON source (identity);

-- Where reading goes on when a large log grows. Any row can be deleted.
CREATE TABLE checkpoint (
    path   TEXT PRIMARY KEY,
    log    BLOB,
    errors BLOB  -- for the job's separate error file
);

CREATE TABLE job (
    key         INTEGER PRIMARY KEY,
    path        TEXT NOT NULL,
    log         TEXT NOT NULL,
    modified    TEXT,
    id          TEXT,
    verdict     TEXT NOT NULL,  -- by its log alone; see grade
    simulated   INTEGER NOT NULL,
    cluster     TEXT,
    workload    TEXT,
    profile     TEXT,
    label       TEXT,
    image       TEXT,
    nodelist    TEXT,
    started     TEXT,
    ended       TEXT,
    exit_status INTEGER,
    pins        TEXT,  -- JSON object
    parameters  TEXT,  -- JSON object
    env         TEXT,  -- JSON object
    attempts    INTEGER,
    versions    TEXT,  -- JSON object
    nccl        TEXT,  -- JSON object
    stacks      TEXT,  -- JSON array
    hardware    TEXT,  -- JSON object
    gpus_per_node INTEGER,
    matrix_id   TEXT,
    matrix      TEXT,  -- JSON object
    script      TEXT,
    sweep       TEXT   -- JSON object
);

-- What it takes to judge a job and to choose it for a report, as one value: every report reads all of them.
CREATE TABLE brief (
    job   INTEGER PRIMARY KEY,
    date  INTEGER NOT NULL,  -- in seconds since 1970
    brief TEXT NOT NULL
);

-- Copies of briefs, so that a baseline outlives its job and its log.
CREATE TABLE blessing (
    seq   INTEGER PRIMARY KEY,
    path  TEXT NOT NULL UNIQUE,
    date  INTEGER NOT NULL,
    brief TEXT NOT NULL
);

-- The deciding check of each complete run, for the jobs in which nothing failed. It follows from the briefs.
CREATE TABLE grade (
    job        INTEGER NOT NULL,
    run        INTEGER NOT NULL,
    verdict    TEXT NOT NULL,
    gpu        TEXT,
    fabric     TEXT,
    reason     TEXT,
    basis      TEXT,
    name       TEXT,
    figure     TEXT,
    size_bytes INTEGER,
    value      REAL,
    reference  REAL,
    percent    REAL,
    PRIMARY KEY (job, run)
) WITHOUT ROWID;

-- One row: the standards by which the grades were given, and the date from which they are out of date.
CREATE TABLE grading (
    standards  TEXT NOT NULL,
    stale_from INTEGER
);
INSERT INTO grading VALUES ('', NULL);

CREATE TABLE finding (
    job      INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    code     TEXT NOT NULL,
    severity TEXT NOT NULL,
    file     TEXT,
    line     INTEGER NOT NULL,
    lines    TEXT,  -- JSON array
    count    INTEGER NOT NULL,
    evidence TEXT NOT NULL,
    context  TEXT,  -- JSON array
    nodes    TEXT,  -- JSON array
    ranks    TEXT,  -- JSON array
    advice   TEXT NOT NULL,
    PRIMARY KEY (job, seq)
) WITHOUT ROWID;

CREATE TABLE run (
    job           INTEGER NOT NULL,
    run           INTEGER NOT NULL,
    tool          TEXT NOT NULL,
    benchmark     TEXT,
    file          TEXT,
    line          INTEGER NOT NULL,
    attempt       INTEGER,
    ranks         INTEGER,
    nodes         INTEGER,
    complete      INTEGER NOT NULL,
    row_count     INTEGER NOT NULL,
    wrong         INTEGER,
    out_of_bounds INTEGER,
    metrics       TEXT,  -- JSON object
    versions      TEXT,  -- JSON object
    options       TEXT,  -- JSON object
    nccl          TEXT,  -- JSON object
    PRIMARY KEY (job, run)
) WITHOUT ROWID;

-- A run's lines, each list as one JSON array. They are most of the file, so they lie apart from the runs.
CREATE TABLE detail (
    job             INTEGER NOT NULL,
    run             INTEGER NOT NULL,
    devices         TEXT,
    collective_rows TEXT,
    records         TEXT,
    PRIMARY KEY (job, run)
);

CREATE TABLE node (
    job          INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    host         TEXT NOT NULL,
    cluster      TEXT NOT NULL,
    probed       INTEGER NOT NULL,  -- the later probe's time, in nanoseconds since 1970
    file         TEXT NOT NULL,
    inventory    TEXT,  -- JSON object: what should stay the same from job to job
    first_probe  TEXT,  -- JSON object
    second_probe TEXT,  -- JSON object
    PRIMARY KEY (job, seq)
);
CREATE INDEX node_by_time ON node (host, cluster, probed);

-- A sweep's nodes once more, so that a node's record needs no sweep to be unpacked.
CREATE TABLE swept (
    job     INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    host    TEXT NOT NULL,
    cluster TEXT NOT NULL,
    date    INTEGER NOT NULL,  -- in seconds since 1970
    switch  TEXT,
    state   TEXT NOT NULL,
    code    TEXT,
    reason  TEXT,
    percent REAL,
    PRIMARY KEY (job, seq)
) WITHOUT ROWID;

-- Private, like the tables.
CREATE VIEW node_change AS
SELECT now.job, now.host, now.file, last.probed AS since, last.inventory AS was, now.inventory
FROM node AS now CROSS JOIN node AS last ON last.rowid = (
    SELECT rowid FROM node WHERE host = now.host AND cluster = now.cluster AND probed < now.probed ORDER BY probed DESC LIMIT 1)
WHERE last.inventory <> now.inventory;

CREATE VIEW jobs AS
SELECT key AS job, id, log, path,
       coalesce((SELECT verdict FROM grade WHERE job = key ORDER BY verdict = 'pass', verdict LIMIT 1), verdict) AS verdict,
       simulated, cluster, workload, profile, label, image, nodelist,
       started, ended, modified, exit_status, pins, parameters, env, attempts, versions, nccl, hardware, gpus_per_node, matrix_id, matrix, script
FROM job;

CREATE VIEW judgements AS
SELECT job, run, grade.verdict, gpu, fabric, basis, name AS reference_name, figure, size_bytes, value, reference, percent, reason, simulated
FROM grade JOIN job ON job.key = grade.job;

CREATE VIEW findings AS
SELECT job, seq AS position, code, severity, file, line, lines, count, evidence, context, nodes, ranks, advice FROM finding;

CREATE VIEW runs AS
SELECT job, run, tool, benchmark, file, line, attempt, ranks, nodes, complete, row_count, wrong, out_of_bounds,
       json_extract(metrics, '$.peak_busbw_GBps') AS peak_busbw_GBps,
       json_extract(metrics, '$.avg_busbw_GBps') AS avg_busbw_GBps,
       metrics, run.versions, options, run.nccl, simulated
FROM run JOIN job ON job.key = run.job;

CREATE VIEW ranks AS
SELECT job, run, json_extract(value, '$[0]') AS rank, json_extract(value, '$[1]') AS rank_group,
       json_extract(value, '$[2]') AS pid, json_extract(value, '$[3]') AS host, json_extract(value, '$[4]') AS device,
       json_extract(value, '$[5]') AS bus_id, json_extract(value, '$[6]') AS gpu
FROM detail, json_each(devices);

CREATE VIEW measurements AS
SELECT job, run, json_extract(value, '$[0]') AS line, json_extract(value, '$[1]') AS size_bytes,
       json_extract(value, '$[2]') AS count, json_extract(value, '$[3]') AS type,
       json_extract(value, '$[4]') AS op, json_extract(value, '$[5]') AS root, placement,
       json_extract(value, time) AS time_us, json_extract(value, algbw) AS algbw_GBps,
       json_extract(value, busbw) AS busbw_GBps, json_extract(value, wrong) AS wrong,
       json_extract(value, max_error) AS max_error, simulated
FROM job JOIN detail ON job.key = detail.job CROSS JOIN json_each(collective_rows) CROSS JOIN (
    SELECT 'out-of-place' AS placement, '$[6]' AS time, '$[7]' AS algbw, '$[8]' AS busbw, '$[9]' AS wrong, '$[10]' AS max_error
    UNION ALL SELECT 'in-place', '$[11]', '$[12]', '$[13]', '$[14]', '$[15]')
WHERE json_extract(value, busbw) IS NOT NULL;

CREATE VIEW records AS
SELECT job, run, json_extract(value, '$.line') AS line, json_extract(value, '$.source') AS source,
       json_extract(value, '$.phase') AS phase, json_extract(value, '$.values') AS figures, simulated
FROM job JOIN detail ON job.key = detail.job CROSS JOIN json_each(records);

CREATE VIEW nodes AS
SELECT job, host, nullif(cluster, '') AS cluster, json_extract(topology, '$.time') AS probed,
       json_extract(topology, '$.driver') AS driver, json_extract(topology, '$.serial') AS serial,
       json_array_length(topology, '$.gpus') AS gpus, json_array_length(topology, '$.nics') AS nics,
       first_probe AS topology_before, second_probe AS topology_after
FROM (SELECT *, coalesce(second_probe, first_probe) AS topology FROM node);

CREATE VIEW gpus AS
SELECT job, host, json_extract(value, '$.index') AS gpu_index, nullif(json_extract(value, '$.uuid'), '') AS uuid,
       nullif(json_extract(value, '$.name'), '') AS name, nullif(json_extract(value, '$.pci_bus_id'), '') AS pci_bus_id,
       json_extract(value, '$.serial') AS serial, value AS facts
FROM node, json_each(coalesce(second_probe, first_probe), '$.gpus') WHERE type = 'object';

CREATE VIEW nics AS
SELECT job, host, json_extract(value, '$.name') AS name, json_extract(value, '$.port') AS port,
       nullif(json_extract(value, '$.state'), '') AS state, json_extract(value, '$.rate_Gbps') AS rate_Gbps,
       json_extract(value, '$.firmware') AS firmware, value AS facts
FROM node, json_each(coalesce(second_probe, first_probe), '$.nics') WHERE type = 'object';

CREATE VIEW stacks AS
SELECT job.key AS job, stack.key + 1 AS stack, json_extract(stack.value, '$.kind') AS kind,
       json_extract(stack.value, '$.signal') AS signal, json_extract(stack.value, '$.frames') AS frames,
       nullif(json_extract(process.value, '$.host'), '') AS host, json_extract(process.value, '$.rank') AS rank,
       json_extract(process.value, '$.core') AS core
FROM job, json_each(job.stacks) AS stack, json_each(stack.value, '$.processes') AS process;

CREATE VIEW sweeps AS
SELECT key AS job, json_extract(sweep, '$.summary') AS summary, json_extract(sweep, '$.finished') AS finished,
       coalesce(json_extract(sweep, '$.acceptance'), 0) AS acceptance, json_extract(sweep, '$.rounds') AS rounds,
       json_extract(sweep, '$.bad_nodes') AS bad_nodes, json_extract(sweep, '$.bad_switches') AS bad_switches, simulated
FROM job WHERE sweep IS NOT NULL;

CREATE VIEW sweep_nodes AS
SELECT job, host, switch, state, code, reason, percent, simulated FROM swept JOIN job ON job.key = swept.job;

CREATE VIEW sweep_steps AS
SELECT job.key AS job, step.key + 1 AS step, json_extract(value, '$.pass') AS pass, json_extract(value, '$.test') AS test,
       json_extract(value, '$.hosts') AS hosts, json_extract(value, '$.rail') AS rail, json_extract(value, '$.outcome') AS outcome,
       json_extract(value, '$.busbw_GBps') AS busbw_GBps, json_extract(value, '$.percent') AS percent,
       json_extract(value, '$.diagnosis.code') AS code, json_extract(value, '$.log') AS log, simulated
FROM job, json_each(sweep, '$.steps') AS step;

-- Beside a single max(), SQLite takes the bare columns from the row that has it.
CREATE VIEW node_records AS
SELECT host, nullif(swept.cluster, '') AS cluster, count(*) AS sweeps, sum(state = 'bad') AS times_bad,
       strftime('%Y-%m-%dT%H:%M:%SZ', max(CASE state WHEN 'bad' THEN date END), 'unixepoch') AS last_bad,
       CASE state WHEN 'bad' THEN reason END AS last_reason, simulated
FROM swept JOIN job ON job.key = swept.job WHERE state <> 'untested' GROUP BY host, swept.cluster, simulated;

CREATE TRIGGER forget AFTER DELETE ON job BEGIN
    UPDATE grading SET stale_from = (SELECT min(date, coalesce(stale_from, date)) FROM brief WHERE job = old.key) WHERE old.verdict = 'unjudged';
    DELETE FROM brief WHERE job = old.key;
    DELETE FROM grade WHERE job = old.key;
    DELETE FROM finding WHERE job = old.key;
    DELETE FROM run WHERE job = old.key;
    DELETE FROM detail WHERE job = old.key;
    DELETE FROM node WHERE job = old.key;
    DELETE FROM swept WHERE job = old.key;
    DELETE FROM source WHERE path = old.path;
    DELETE FROM checkpoint WHERE path = old.path;
END;

CREATE TRIGGER forget_through_view INSTEAD OF DELETE ON jobs BEGIN
    DELETE FROM job WHERE key = old.job;
END;
