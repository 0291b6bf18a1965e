"""For each status in an access log, the page with the largest mean response: two steps of mrjob."""

from mrjob.job import MRJob
from mrjob.step import MRStep


class HeaviestPages(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--least", type=int, default=1, help="requests that a page needs")

    def steps(self):
        return [MRStep(mapper=self.sizes, reducer=self.means), MRStep(reducer=self.heaviest)]

    def sizes(self, _, line):
        _, request, response = line.split('"', 3)[:3]
        status, size = response.split()
        if size == "-":
            self.increment_counter("responses", "empty")
        else:
            yield (int(status), request.split()[1]), (int(size), 1)

    def means(self, status_and_page, sizes):
        total = requests = 0
        for size, count in sizes:
            total += size
            requests += count
        if requests >= self.options.least:
            status, page = status_and_page
            yield status, (total / requests, page)

    def heaviest(self, status, pages):
        yield status, max(pages)


if __name__ == "__main__":
    HeaviestPages.run()
