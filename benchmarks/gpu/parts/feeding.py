"""Batches a second onto the device, where nothing waits for them."""

from parts.feeds import Feeds
from parts.job import Job, Results


def measure(job: Job, results: Results) -> None:
    feeds = Feeds(job)
    table = f"Batches of {feeds.batch_size} onto {feeds.device}, on all cores"
    feeds.compare(results, table, feeds.contenders(), lambda images, labels: None, seconds=2)
