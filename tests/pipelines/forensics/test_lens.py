from pipelines.forensics.lens import mlm_health


def test_a_head_with_random_weights_is_called_meaningless(trained):
    health = mlm_health(trained)
    assert health.verdict == "meaningless" and health.tokens > 50 and health.tuned_top5 < 0.2
