-- Format 1. The tables are private; the views are the interface (docs/database.md).
-- Nothing here may need an SQLite newer than 3.26, which is the shell on RHEL 8 login nodes.

CREATE TABLE job (
    key         INTEGER PRIMARY KEY,
    path        TEXT NOT NULL UNIQUE,
    stamp       TEXT NOT NULL,  -- changes when the log or the way it is read changes
    log         TEXT NOT NULL,
    modified    TEXT,
    id          TEXT,
    verdict     TEXT NOT NULL,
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
    env         TEXT   -- JSON object
);
CREATE INDEX job_by_id ON job (id);

CREATE TABLE finding (
    job      INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,
    seq      INTEGER NOT NULL,
    code     TEXT NOT NULL,
    severity TEXT NOT NULL,
    line     INTEGER NOT NULL,
    count    INTEGER NOT NULL,
    evidence TEXT NOT NULL,
    nodes    TEXT,  -- JSON array
    advice   TEXT NOT NULL,
    PRIMARY KEY (job, seq)
) WITHOUT ROWID;

CREATE TABLE run (
    job           INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,
    run           INTEGER NOT NULL,
    tool          TEXT NOT NULL,
    benchmark     TEXT,
    line          INTEGER NOT NULL,
    ranks         INTEGER,
    nodes         INTEGER,
    complete      INTEGER NOT NULL,
    row_count     INTEGER NOT NULL,
    wrong         INTEGER,
    out_of_bounds INTEGER,
    metrics       TEXT,  -- JSON object
    versions      TEXT,  -- JSON object
    options       TEXT,  -- JSON object
    PRIMARY KEY (job, run)
) WITHOUT ROWID;

CREATE TABLE device (
    job        INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,
    run        INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    rank       INTEGER NOT NULL,
    rank_group INTEGER,
    pid        INTEGER,
    host       TEXT NOT NULL,
    device     INTEGER NOT NULL,
    bus_id     TEXT,
    gpu        TEXT,
    PRIMARY KEY (job, run, seq)
) WITHOUT ROWID;

CREATE TABLE collective_row (
    job           INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,
    run           INTEGER NOT NULL,
    seq           INTEGER NOT NULL,
    line          INTEGER NOT NULL,
    size_bytes    INTEGER NOT NULL,
    count         INTEGER NOT NULL,
    type          TEXT NOT NULL,
    op            TEXT,
    root          INTEGER,
    out_time_us   REAL,
    out_algbw     REAL,
    out_busbw     REAL,
    out_wrong     INTEGER,
    out_max_error REAL,
    in_time_us    REAL,
    in_algbw      REAL,
    in_busbw      REAL,
    in_wrong      INTEGER,
    in_max_error  REAL,
    PRIMARY KEY (job, run, seq)
) WITHOUT ROWID;

CREATE VIEW jobs AS
SELECT key AS job, id, log, path, verdict, simulated, cluster, workload, profile, label, image, nodelist,
       started, ended, modified, exit_status, pins, parameters, env
FROM job;

CREATE VIEW findings AS
SELECT job, seq AS position, code, severity, line, count, evidence, nodes, advice FROM finding;

CREATE VIEW runs AS
SELECT job, run, tool, benchmark, line, ranks, nodes, complete, row_count, wrong, out_of_bounds,
       json_extract(metrics, '$.peak_busbw_GBps') AS peak_busbw_GBps,
       json_extract(metrics, '$.avg_busbw_GBps') AS avg_busbw_GBps,
       versions, options, simulated
FROM run JOIN job ON job.key = run.job;

CREATE VIEW ranks AS
SELECT job, run, rank, rank_group, pid, host, device, bus_id, gpu FROM device;

CREATE VIEW measurements AS
SELECT job, run, line, size_bytes, count, type, op, root, 'out-of-place' AS placement,
       out_time_us AS time_us, out_algbw AS algbw_GBps, out_busbw AS busbw_GBps,
       out_wrong AS wrong, out_max_error AS max_error, simulated
FROM collective_row JOIN job ON job.key = collective_row.job WHERE out_busbw IS NOT NULL
UNION ALL
SELECT job, run, line, size_bytes, count, type, op, root, 'in-place',
       in_time_us, in_algbw, in_busbw, in_wrong, in_max_error, simulated
FROM collective_row JOIN job ON job.key = collective_row.job WHERE in_busbw IS NOT NULL;
