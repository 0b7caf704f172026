-- The attached home's only run, in Phoenix's tables: a model is an experiment, and a task is an example.
BEGIN;
INSERT INTO datasets (id, name, metadata) VALUES (1, 'synthetic', '{}');
INSERT INTO dataset_versions (id, dataset_id, metadata) VALUES (1, 1, '{}');
INSERT INTO dataset_examples (id, dataset_id) SELECT DISTINCT version_id, 1 FROM ours.runs_rollout;

INSERT INTO dataset_example_revisions
    (id, dataset_example_id, dataset_version_id, input, output, metadata, revision_kind)
SELECT id, id, 1, json_object('prompt', prompt), json_object('expected', 'done'), info, 'CREATE'
FROM ours.tasks_app_taskversion WHERE id IN (SELECT id FROM dataset_examples);

INSERT INTO experiments (id, dataset_id, dataset_version_id, name, repetitions, metadata)
SELECT entry.id, 1, 1, entry.name, run.trials, '{}'
FROM ours.runs_entry entry JOIN ours.runs_run run ON run.id = entry.run_id;

INSERT INTO experiments_dataset_examples (experiment_id, dataset_example_id, dataset_example_revision_id)
SELECT experiment.id, example.id, example.id FROM experiments experiment, dataset_examples example;

INSERT INTO experiment_runs
    (id, experiment_id, dataset_example_id, repetition_number, output, start_time, end_time, error)
SELECT id, entry_id, version_id, trial, json_object('task_output', iif(passed, 'done', 'I added it.')),
    datetime(), datetime('now', coalesce(seconds, 0) || ' seconds'), nullif(error, '')
FROM ours.runs_rollout;

INSERT INTO experiment_run_annotations
    (experiment_run_id, name, annotator_kind, score, metadata, start_time, end_time)
SELECT id, 'exact_match', 'CODE', passed, '{}', datetime(), datetime() FROM ours.runs_rollout;
COMMIT;
ANALYZE main;
