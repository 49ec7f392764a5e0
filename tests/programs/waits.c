/*
 * Waits whose causes are known. In each scene the thread "waiter" waits seldom and long for one
 * thing, and often and briefly for a decoy. It prints how long it was off the CPU for the first.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define MS 1000000L
#define SLOW_ROUNDS 5
#define SLOW_NS (80 * MS)
#define QUICK_ROUNDS 10 /* for each slow one */
#define QUICK_NS (MS / 5)
#define CROWD 6

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char before[0x28];
	pthread_mutex_t lock;
} pool;
static sem_t held, done;
static int slow[2], quick[2], poller = -1;
static _Atomic long waited_ns;
static long syncing_ns;

static long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long off_cpu_ns(void)
{
	const long cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);

	return read_clock(CLOCK_MONOTONIC) - cpu_ns;
}

#define TIMED(call)                                                                                \
	do {                                                                                       \
		const long before_ns = off_cpu_ns();                                               \
		call;                                                                              \
		waited_ns += off_cpu_ns() - before_ns;                                             \
	} while (0)

static void check(int ok)
{
	if (!ok) {
		perror("waits");
		exit(1);
	}
}

static void pause_for(long ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

static void spin_for(long ns)
{
	for (ns += read_clock(CLOCK_THREAD_CPUTIME_ID); read_clock(CLOCK_THREAD_CPUTIME_ID) < ns;)
		;
}

static KEEP void put(int fd)
{
	check(write(fd, "x", 1) == 1);
}

static KEEP void get(int fd)
{
	char byte;

	check(read(fd, &byte, 1) == 1);
}

/* A lock. */

static KEEP void hold(pthread_mutex_t *lock, long ns)
{
	pthread_mutex_lock(lock);
	sem_post(&held);
	pause_for(ns);
	pthread_mutex_unlock(lock);
	sem_wait(&done);
}

static KEEP void pass(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	sem_post(&done);
}

static KEEP void rebuild(void)
{
	hold(&table_lock, SLOW_NS);
}

static KEEP void recycle(void)
{
	hold(&pool.lock, QUICK_NS);
}

static KEEP void look_up(void)
{
	sem_wait(&held);
	TIMED(pass(&table_lock));
}

static KEEP void borrow(void)
{
	sem_wait(&held);
	pass(&pool.lock);
}

/* Pipes and sockets. */

static KEEP void send_slowly(void)
{
	pause_for(SLOW_NS);
	put(slow[1]);
}

static KEEP void send_quickly(void)
{
	pause_for(QUICK_NS);
	put(quick[1]);
}

static KEEP void fetch(void)
{
	struct epoll_event event;

	if (poller >= 0)
		TIMED(epoll_wait(poller, &event, 1, -1));
	TIMED(get(slow[0]));
}

static KEEP void chat(void)
{
	get(quick[0]);
}

static void open_pipes(void)
{
	struct stat status;

	check(!pipe(slow) && !pipe(quick) && !fstat(slow[0], &status));
	printf("resource pipe:[%lu]\n", (unsigned long)status.st_ino);
}

static void connect_slow(void *address, socklen_t size)
{
	const int family = ((struct sockaddr *)address)->sa_family;
	const int listener = socket(family, SOCK_STREAM, 0);

	check(!bind(listener, address, size) && !listen(listener, 1) &&
	      !getsockname(listener, address, &size));
	slow[1] = socket(family, SOCK_STREAM, 0);
	check(!connect(slow[1], address, size) && !socketpair(AF_UNIX, SOCK_STREAM, 0, quick));
	slow[0] = accept(listener, NULL, NULL);
}

static void open_tcp(void)
{
	struct sockaddr_in server = { .sin_family = AF_INET,
				      .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in client = { 0 };

	connect_slow(&server, sizeof(server));
	check(!getsockname(slow[1], (void *)&client, &(socklen_t){ sizeof(client) }));
	printf("resource tcp:127.0.0.1:%d->127.0.0.1:%d\n", ntohs(server.sin_port),
	       ntohs(client.sin_port));
}

static void open_epoll(void)
{
	open_tcp();
	poller = epoll_create1(0);
	check(!epoll_ctl(poller, EPOLL_CTL_ADD, slow[0],
			 &(struct epoll_event){ .events = EPOLLIN }));
}

static void open_unix(void)
{
	connect_slow(&(struct sockaddr_un){ AF_UNIX, "server.socket" }, sizeof(struct sockaddr_un));
	puts("resource unix:server.socket");
}

/* One descriptor, which is each of two files in turn. */

static void open_fifos(void)
{
	check(!mkfifo("slow.fifo", 0600) && !mkfifo("quick.fifo", 0600));
	slow[1] = open("slow.fifo", O_RDWR);
	quick[1] = open("quick.fifo", O_RDWR);
}

static KEEP void get_from(const char *path)
{
	const int fd = open(path, O_RDONLY);

	get(fd);
	close(fd);
}

static KEEP void fetch_anew(void)
{
	TIMED(get_from("slow.fifo"));
}

static KEEP void chat_anew(void)
{
	get_from("quick.fifo");
}

/* The disk. */

static KEEP void commit(void)
{
	static char block[1 << 20];
	const long until_ns = waited_ns + SLOW_NS / 2;

	for (int i = 0; i < 200 && waited_ns < until_ns; i++) {
		const int fd = open("journal", O_WRONLY | O_CREAT, 0600);

		check(write(fd, block, sizeof(block)) > 0);
		syncing_ns -= read_clock(CLOCK_MONOTONIC);
		TIMED(fdatasync(fd));
		syncing_ns += read_clock(CLOCK_MONOTONIC);
		close(fd);
	}
}

static KEEP void nap(void)
{
	for (int i = 0; i < 10; i++)
		pause_for(1);
}

/* One long wait among very many short ones, at the same stack pointer. */

static KEEP void echo(void)
{
	for (int i = 0; i < 500; i++) {
		get(slow[0]);
		put(quick[1]);
	}
}

static KEEP void stall(void)
{
	get(slow[0]);
	pause_for(SLOW_NS);
	put(quick[1]);
}

static KEEP void ask(int times)
{
	while (times--) {
		put(slow[1]);
		get(quick[0]);
	}
}

static KEEP void ask_often(void)
{
	ask(500);
}

static KEEP void ask_once(void)
{
	ask(1);
}

static const struct scene {
	const char *name;
	void (*prepare)(void);
	void (*waiter[2])(void), (*helper[2])(void); /* the decoy, and the real thing */
} scenes[] = {
	{ "lock", NULL, { borrow, look_up }, { recycle, rebuild } },
	{ "pipe", open_pipes, { chat, fetch }, { send_quickly, send_slowly } },
	{ "tcp", open_tcp, { chat, fetch }, { send_quickly, send_slowly } },
	{ "epoll", open_epoll, { chat, fetch }, { send_quickly, send_slowly } },
	{ "unix", open_unix, { chat, fetch }, { send_quickly, send_slowly } },
	{ "reuse", open_fifos, { chat_anew, fetch_anew }, { send_quickly, send_slowly } },
	{ "sync", NULL, { nap, commit }, { NULL } },
	{ "storm", open_pipes, { ask_often, ask_once }, { echo, stall } },
};

static KEEP void play(void (*const *parts)(void))
{
	for (int round = 0; parts[0] && round < SLOW_ROUNDS; round++) {
		for (int i = 0; i < QUICK_ROUNDS; i++)
			parts[0]();
		if (parts[1] == ask_once)
			TIMED(parts[1]());
		else
			parts[1]();
	}
}

static void *help(void *scene)
{
	pthread_setname_np(pthread_self(), "helper");
	printf("helper %d\n", gettid());
	play(((const struct scene *)scene)->helper);
	return NULL;
}

/* Too many threads for one CPU. What is neither work nor sleep is the wait for it. */
static void *jostle(void *unused)
{
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	for (int i = 0; i < 30; i++) {
		TIMED((pause_for(MS / 4), spin_for(MS)));
		waited_ns -= MS / 4;
	}
	return unused;
}

static void crowd(void)
{
	pthread_t threads[CROWD];
	cpu_set_t cpus = { 0 };

	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < CROWD; i++)
		pthread_create(&threads[i], NULL, jostle, NULL);
	pthread_setname_np(pthread_self(), "main");
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
}

/* A wait that is stored in pieces. */
static void child(void)
{
	const pid_t pid = fork();

	if (!pid) {
		pthread_setname_np(pthread_self(), "helper");
		pause_for(1400 * MS);
		_exit(0);
	}
	printf("helper %d\n", pid);
	TIMED(wait(NULL));
}

static void fault(void)
{
	static char block[1 << 22];
	const int fd = open("mapped", O_RDWR | O_CREAT, 0600);

	check(write(fd, block, sizeof(block)) > 0 && !fsync(fd));
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	char *pages = mmap(NULL, sizeof(block), PROT_READ, MAP_SHARED, fd, 0);
	madvise(pages, sizeof(block), MADV_RANDOM);
	for (size_t at = 0; at < sizeof(block); at += sizeof(block) / 64)
		TIMED((void)((volatile char *)pages)[at]);
}

int main(int argc, char **argv)
{
	pthread_t helper;

	check(argc == 2);
	pthread_setname_np(pthread_self(), "waiter");
	if (strcmp(argv[1], "crowd") == 0)
		crowd();
	if (strcmp(argv[1], "child") == 0)
		child();
	if (strcmp(argv[1], "fault") == 0)
		fault();
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		if (scenes[i].prepare)
			scenes[i].prepare();
		pthread_create(&helper, NULL, help, (void *)&scenes[i]);
		play(scenes[i].waiter);
		pthread_join(helper, NULL);
	}
	printf("waited_ns %ld\nsyncing_ns %ld\n", waited_ns, syncing_ns);
	return 0;
}
