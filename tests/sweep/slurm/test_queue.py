"""The launcher against `squeue`'s lines and `sbatch`'s refusals. None of this needs SLURM."""

import errno
import fcntl
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from pcbench.errors import PcbenchError
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.launchers import slurm_commands
from pcbench.sweep.launchers.board import Board, Claim
from pcbench.sweep.launchers.slurm import Slurm
from pcbench.sweep.launchers.slurm_job import Worker
from pcbench.sweep.plan import plan
from pcbench.sweep.recording import Failure
from pcbench.sweep.task import Done
from tests.support.commands import command_for, run_cell
from tests.sweep.slurm.pretend import PATIENCE_SECONDS, POLICY, TOO_MANY, Chore, Cluster

# Recorded from SLURM 22.05, with `squeue -o %T|%P|%r`.
RECORDED_WAITS = [
    "PENDING|normal|Resources",
    "PENDING|normal|BeginTime",
    "PENDING|normal|JobHeldUser",
    "PENDING|normal|job requeued in held state",
    "PENDING|closed|PartitionDown",
    "PENDING|short,normal|Priority",
    "SUSPENDED|normal|None",
    "COMPLETING|normal|job requeued in held state",
]
RECORDED_HOPELESS = [
    "PENDING|short|PartitionTimeLimit",
    "PENDING|normal|PartitionConfig",
    "PENDING|normal|DependencyNeverSatisfied",
]
# These need accounting, several nodes or a later release. The names are job_state_reason.c's.
WAITS = """QOSMaxJobsPerUserLimit QOSMaxCpuPerUserLimit QOSMaxGRESPerUser AssocMaxJobsLimit
QOSGrpGRES AssocGrpBillingMinutes MaxJobsPerAccount JobHeldAdmin ReqNodeNotAvail Licenses
PartitionNodeLimit Reservation"""
HOPELESS = """QOSMinGRES QOSMinCpuNotSatisfied QOSMinMemory QOSNotAllowed AccountNotAllowed
InvalidAccount InvalidQOS QOSMaxCpuPerNode AssocMaxMemPerNode QOSMaxGRESPerJob MaxMemPerLimit
QOSMaxWallDurationPerJobLimit AssocMaxCpuMinutesPerJobLimit BadConstraints ReservationDeleted"""
FAILED_LAUNCHES = [
    "PENDING|normal|launch failed requeued held",
    "PENDING|normal|JobHoldMaxRequeue",
    "REQUEUE_HOLD|normal|JobHoldMaxRequeue",
    "REQUEUE_HOLD|normal|launch failure limit exceeded requeued held",
    "FAILED|normal|JobLaunchFailure",
    "BOOT_FAIL|normal|None",
]


def pending(reasons):
    return [f"PENDING|normal|{reason}" for reason in reasons.split()]


@pytest.fixture
def cluster(monkeypatch, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    return Cluster(monkeypatch, tmp_path)


def showing(cluster, line, seconds):
    def step():
        shown = line if cluster.now <= seconds else "PENDING|normal|None"
        cluster.jobs |= {job: shown for job in cluster.jobs if job.startswith("1_")}
        if cluster.now > seconds:
            cluster.run_one()

    cluster.step = step


@pytest.mark.parametrize(
    "line", [*RECORDED_WAITS, *pending(WAITS), "PENDING|short,normal|PartitionTimeLimit"]
)
def test_a_job_that_may_still_run_is_awaited_aloud(cluster, caplog, line):
    showing(cluster, line, 3600)
    assert cluster.sweep(cluster.chores(1)) == [Done()]
    assert (cluster.cancelled, len(cluster.jobs)) == ([], 1)
    state, _, reason = line.split("|")
    reminder = f"Tasks left: 1. Jobs: 1 {state.lower()}" + f" ({reason})" * (reason != "None")
    assert caplog.text.count(reminder) == 6


@pytest.mark.parametrize("line", [*RECORDED_HOPELESS, *pending(HOPELESS)])
def test_a_hopeless_request_is_given_up_once_it_has_lasted(cluster, line):
    cluster.step = lambda: cluster.show(line)
    endings = cluster.sweep(cluster.chores(5), at_once=2)
    assert all(line.split("|")[2] in own.reason and not own.retry for own in endings)
    assert cluster.cancelled == [(PATIENCE_SECONDS + 15, line)] * 2


def test_a_reason_that_comes_and_goes_cancels_nothing(cluster):
    def step():
        cluster.show(f"PENDING|normal|{'InvalidAccount' if cluster.now % 240 else 'Priority'}")
        if cluster.now > 3600:
            cluster.run_one()

    cluster.step = step
    assert cluster.sweep(cluster.chores(1)) == [Done()]
    assert not cluster.cancelled


@pytest.mark.parametrize("line", FAILED_LAUNCHES)
def test_a_failed_launch_is_tried_again_but_not_for_ever(cluster, line):
    cluster.step = lambda: cluster.show(line) if len(cluster.jobs) < 4 else cluster.run_one()
    assert cluster.sweep(cluster.chores(1)) == [Done()]
    assert len(cluster.jobs) == 4
    cluster.jobs.clear()
    cluster.step = lambda: cluster.show(line)
    (lost,) = cluster.sweep(cluster.chores(1))
    assert "keep ending before they take a task" in lost.reason
    assert len(cluster.jobs) == 4


@pytest.mark.parametrize(
    ("line", "retry"),
    [
        *((f"{state}|normal|None", True) for state in ("NODE_FAIL", "PREEMPTED", "TIMEOUT")),
        ("REQUEUE_HOLD|normal|launch failure limit exceeded requeued held", True),
        ("OUT_OF_MEMORY|normal|OutOfMemory", False),
        ("FAILED|normal|NonZeroExitCode", False),
        ("CANCELLED|normal|None", False),
        ("COMPLETED|normal|None", False),
        (None, False),
    ],
)
def test_a_job_that_dies_loses_only_the_task_in_hand(cluster, line, retry):
    def step():
        if cluster.now == 15:
            cluster.board.take("1_0")
            cluster.jobs["1_0"] = line
            if not line:  # forgotten
                del cluster.jobs["1_0"]
        elif cluster.now > 45:
            cluster.run_one()

    cluster.step = step
    lost, *others = cluster.sweep(cluster.chores(4), at_once=2)
    assert ("job 1_0" in lost.reason, lost.retry, others) == (True, retry, [Done()] * 3)


def test_a_claim_that_a_network_file_system_still_lists_fails_no_task(cluster):
    def step():
        if cluster.now == 15:  # the job is over, but only one of its folders shows that yet
            cluster.board.take("1_0")
            cluster.board.leave("1_0")
            cluster.jobs["1_0"] = "COMPLETED|normal|None"
        elif cluster.now == 45:
            cluster.board.end(Claim(0, "1_0"), Done())

    cluster.step = step
    assert cluster.sweep(cluster.chores(1)) == [Done()]


def test_cancelling_every_job_ends_the_sweep(cluster):
    def step():
        if cluster.now == 15:
            cluster.board.take("1_0")
        state = "COMPLETING" if cluster.now < 60 else "CANCELLED"
        cluster.jobs = {"1_0": f"{state}|normal|None"}  # the pending ones leave no trace

    cluster.step = step
    first, *others = cluster.sweep(cluster.chores(9), at_once=3)
    assert "ended as CANCELLED" in first.reason
    assert all("were cancelled" in own.reason for own in others)
    assert next(cluster.ids) == 2


@pytest.mark.parametrize("answer", [TOO_MANY, POLICY])
def test_the_queue_is_topped_up_within_a_limit_that_only_refusals_show(cluster, answer, caplog):
    cluster.refusal = lambda size: answer * (len(cluster.pending()) + size > 5)
    failure = Failure("CUDA error")  # so that each job leaves after one task
    assert cluster.sweep(cluster.chores(40, ending=failure)) == [failure] * 40
    assert cluster.most_active == 5
    assert caplog.text.count("when SLURM has room") == 1


def test_ended_jobs_count_against_max_job_count_until_they_are_forgotten(cluster):
    def step():
        assert len(cluster.jobs) <= 10
        cluster.run_one()
        if cluster.now % 300 == 0:
            cluster.jobs = {job: cluster.jobs[job] for job in cluster.pending()}

    cluster.step, cluster.limits = step, (3, 20)
    failure = Failure("no good")
    assert cluster.sweep(cluster.chores(200, ending=failure)) == [failure] * 200
    assert cluster.most_active == 10


def test_the_users_other_jobs_may_fill_the_limit_for_hours(cluster, caplog):
    cluster.other_jobs, cluster.refusal = "77", lambda size: TOO_MANY * (cluster.now < 7200)
    assert cluster.sweep(cluster.chores(3)) == [Done()] * 3
    assert caplog.text.count("No room for more: QOSMaxSubmitJobPerUserLimit") >= 11


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [(POLICY, PATIENCE_SECONDS), (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", 0)],
)
def test_a_policy_that_admits_no_job_is_an_error(cluster, answer, seconds):
    cluster.refusal = lambda size: answer
    with pytest.raises(PcbenchError, match="violates accounting"):
        cluster.sweep(cluster.chores(3))
    assert cluster.now == seconds


def test_jobs_side_by_side_run_each_task_once_and_after_what_it_needs(tmp_path):
    diary = tmp_path / "diary"
    tasks = [Chore(f"t{n}", diary, (f"t{n // 3}",) * (n > 5)) for n in range(150)]
    board = Board.post(tmp_path, tasks)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda job: Worker(Board(board.folder), 9, 0).work(job), "abcdef"))
    assert sorted(diary.read_text().split()) == sorted(task.name for task in tasks)
    assert dict(board.collect()) == dict.fromkeys(range(150), Done())


def test_a_transfer_waits_for_its_model_and_for_the_generative_cell(tmp_path):
    command = command_for(f"attack=greedy mode=discriminative paths.store={tmp_path}")
    stages = Backlog.of(plan([command], tmp_path, "", lambda cell: tmp_path).cells).stages()
    tasks = [task for stage in stages for task in stage]
    assert [task.planned.cell.mode.name[0] for task in tasks] == ["g", "d", "g", "d"]
    board = Board.post(tmp_path, tasks)
    generative, discriminative = board.take("a"), board.take("b")
    assert board.take("c") is None
    board.end(generative, Done())
    assert board.ready() == [2]
    board.end(discriminative, Done())
    assert board.ready() == [2]
    board.end(board.take("a"), Done())
    assert board.ready() == [3]


def test_a_time_out_counts_against_a_task_that_had_the_whole_job(cluster, monkeypatch):
    board, runs = Board.post(cluster.folder, cluster.chores(3)), []

    def run(chore):
        runs.append(chore.name[-1])
        if chore.name == "chore-1":
            cluster.now += 60 if len(runs) == 3 else 240 * 60  # once, a pre-emption's signal
            raise SystemExit(worker.checkpoint())
        return Done()

    monkeypatch.setattr(Chore, "run", run)
    worker = Worker(board, minutes=240, requeues=1)
    for _ in range(4):
        with pytest.raises(SystemExit) as requeue:
            worker.work("job")
        worker = requeue.value.code.function
    worker.work("job")
    assert "".join(runs) == "011112"
    assert "ran out of time 2 times" in dict(board.collect())[1].reason


def test_only_the_way_to_the_cluster_reaches_its_commands(monkeypatch):
    names = {"SLURM_CONF", "SLURM_MEM_PER_CPU", "SBATCH_PARTITION", "SQUEUE_USERS", "SCANCEL_STATE"}
    for name in names:
        monkeypatch.setenv(name, "set")
    seen = {line.partition("=")[0] for line in slurm_commands.ask("env").splitlines()}
    assert seen & names == {"SLURM_CONF"}
    assert names <= os.environ.keys()


@pytest.mark.parametrize("launcher", ["local", "slurm"])
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named_before_any_job(tmp_path, monkeypatch, launcher, code):
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(code, os.strerror(code))))
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(Slurm, "run", Mock(side_effect=AssertionError))
    with pytest.raises(PcbenchError, match=f"file system of {tmp_path}.* has no file locks"):
        run_cell(tmp_path, f"launcher={launcher}")
    assert not list(tmp_path.rglob("*.json"))
