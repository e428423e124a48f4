"""What matmul says about a run."""

import os
import socket

import definition
import numpy as np
from definition import DIGESTS, RAGGED
from jobs import JobTest, folder_contents, matmul

CASE, DIGEST = definition.options(RAGGED), DIGESTS[RAGGED]
CORES = sorted(os.sched_getaffinity(0))


class Report(JobTest):
    def test_json_of_a_job(self):
        report = self.report(
            self.job(matmul.on_ranks(2, *CASE, "--grid", "1x2", "--check", "--json"))
        )
        self.assertGreater(report.pop("seconds"), 0)
        ranks, outputs = report.pop("ranks"), 131 * 67
        check = {"coverage": "all", "checked": outputs, "outputs": outputs}
        want = {
            "digest": DIGEST,
            "arithmetic": 1,
            "mode": "exact",
            "type": "f32",
            "size": [131, 67, 259],
            "grid": [1, 2],
            "transport": "ucx",
            "check": check | {"mismatches": 0, "first_mismatch": None},
            "as_expected": None,
        }
        self.assertEqual(report, want)
        self.assertEqual([rank["host"] for rank in ranks], [socket.gethostname()] * 2)
        for rank in ranks:
            numbers = {"threads", "weight", "peak_bytes", "resident_bytes"}
            self.assertEqual(set(rank), {"host", "device", "bus_id"} | numbers)
            self.assertGreater(min(rank[key] for key in numbers), 0)

    def test_text_of_a_run_without_mpirun_or_a_device(self):
        outcome = self.alone([matmul.path, *CASE, "--check"])
        self.assertEqual((outcome.statuses, outcome.errors), ([0], ""))
        for line in (
            "product +131x67x259 f32, exact mode, arithmetic 1, grid 1x1",
            f"digest +{DIGEST}",
            "check +all 8777 outputs: equal to mesh_ref",
            "transport +none",
            r"rank 0 +\S+, (cpu|cuda:\d|opencl:\d) .*",
        ):
            self.assertRegex(outcome.output, f"(?m)^{line}$")

    def test_the_transport_is_the_one_in_use(self):
        outcome = self.job(matmul.on_ranks(2, *CASE, "--json"), within=["env", "OMPI_MCA_pml=ob1"])
        self.assertEqual(self.report(outcome)["transport"], "ob1")

    def test_cpu_ranks_share_the_cores_that_they_may_use(self):
        for settings, ranks, threads in [
            ([], 1, len(CORES)),
            ([], 2, max(1, len(CORES) // 2)),
            (["taskset", "-c", str(CORES[0])], 1, 1),
            (["OMP_NUM_THREADS=3"], 2, 3),
        ]:
            with self.subTest(settings=settings, ranks=ranks):
                command = matmul(*CASE, "--device", "cpu", "--json")
                commands = [["env", "-u", "OMP_NUM_THREADS", *settings, *command]] * ranks
                report = self.report(self.job(commands))
                self.assertEqual([rank["threads"] for rank in report["ranks"]], [threads] * ranks)

    def test_a_rank_holds_little_more_than_its_share(self):
        report = self.report(
            self.job(matmul.on_ranks(4, "--size", "2048x2048x2048", "--weight=1", "--json"))
        )
        share = 3 * 2048 * 2048 * 4 / 4
        for rank in report["ranks"]:
            self.assertTrue(share <= rank["peak_bytes"] <= 1.5 * share, rank)

    def test_a_long_check_takes_a_sample(self):
        for size in ("1400x1300x1200", "31x9000x7800"):
            with self.subTest(size):
                outcome = self.alone(matmul("--size", size, "--check", "--json"))
                check = self.report(outcome)["check"]
                self.assertEqual((check["coverage"], check["mismatches"]), ("sample", 0))
                self.assertTrue(4096 <= check["checked"] < check["outputs"], check)

    def test_only_the_expected_result_is_saved(self):
        words = [*CASE, "-o", "c.npy", "--json", "--expect"]
        outcome = self.job(matmul.on_ranks(2, *words, "0" * 64))
        self.assertIs(self.report(outcome, status=1)["as_expected"], False)
        self.assertEqual(outcome.errors, "matmul: the bits differ, so the result was not saved\n")
        self.assertEqual(folder_contents(), {})

        outcome = self.job(matmul.on_ranks(2, *words, DIGEST.upper()))
        self.assertIs(self.report(outcome)["as_expected"], True)
        self.assertEqual(definition.digest(np.load("c.npy")), DIGEST)

    def test_help_and_version_are_printed_once(self):
        for option, words in [("--help", "Usage: matmul"), ("--version", "arithmetic 1")]:
            with self.subTest(option):
                outcome = self.job(matmul.on_ranks(2, option))
                self.assertEqual((outcome.statuses, outcome.output.count(words)), ([0, 0], 1))

    def test_odd_file_names_stay_text(self):
        for name, shown in [
            (b'caf\xc3\xa9 "%s%n".npy', 'caf\xe9 "%s%n".npy'),
            (b"two\nlines\x1b[2J.npy", r"two\x0alines\x1b[2J.npy"),
            (b"\xff\xc2\x9b\xc3.npy", r"\xff\xc2\x9b\xc3.npy"),
        ]:
            with self.subTest(shown):
                self.assert_refused(self.alone(matmul(name, name)), f" {shown}: No such file")
                np.save(os.fsdecode(name), np.eye(2))
                report = self.report(self.alone(matmul(name, name, "-o", name, "--json")))
                self.assertEqual(report["digest"], definition.digest(np.eye(2)))
