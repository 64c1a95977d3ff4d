import threading

from kinectviz.sources.prefetch import ahead


def test_a_loop_can_be_ended_by_a_thread_that_its_worker_is_waiting_for():
    is_waiting, has_ended, workers = threading.Event(), threading.Event(), []

    def items():
        yield 1
        workers.append(threading.current_thread())
        is_waiting.set()
        has_ended.wait()
        yield 2

    loop = ahead(items())
    assert next(loop) == 1
    assert is_waiting.wait(60)
    collector = threading.Thread(target=lambda: (loop.close(), has_ended.set()))
    collector.start()
    try:
        assert has_ended.wait(60)
    finally:
        has_ended.set()
        collector.join()
        workers[0].join()
