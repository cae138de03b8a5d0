// Crash stands in for a benchmark whose ranks crash or hang. It prints no results.
//
// $CRASH lists the ranks that fault, as in ",3,9,", and $ABORT those that abort. With $HANDLER a signal
// handler passes the fault on, as Open MPI's does. With $ODD that rank waits in a function of its own.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int listed(const char *variable) {
	const char *list = getenv(variable), *rank = getenv("SLURM_PROCID");
	char item[32];
	snprintf(item, sizeof item, ",%s,", rank ? rank : getenv("OMPI_COMM_WORLD_RANK"));
	return list && strstr(list, item);
}

// Like a benchmark's ranks, none goes on before all have started.
static void meet(void) {
	char path[4096];
	if (!getenv("SLURM_PROCID")) return;
	snprintf(path, sizeof path, "%s/.met-%s", getenv("SLURM_SUBMIT_DIR"), getenv("SLURM_JOB_ID"));
	FILE *file = fopen(path, "a");
	fputc('.', file);
	while (fflush(file), fseek(file, 0, SEEK_END), ftell(file) < atoi(getenv("SLURM_NTASKS"))) usleep(20000);
}

static void pass_on(int number) {
	signal(number, SIG_DFL);
	raise(number);
}

void poll_queue(volatile int *queue) { *queue = 1; }
void give_up(void) { abort(); }
void load_data(void) { pause(); }
void await_peers(void) { pause(); }

int main(void) {
	if (getenv("HANDLER")) sigaction(SIGSEGV, &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_NODEFER}, NULL);
	puts("started");
	fflush(stdout);
	meet();
	if (listed("CRASH")) poll_queue(NULL);
	if (listed("ABORT")) give_up();
	if (getenv("SUCCEED")) return 0;
	for (;;) listed("ODD") ? load_data() : await_peers();
}
