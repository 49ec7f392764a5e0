/*
 * Each scene blocks in one system call until a child process lets it go on. It prints the resource
 * that this wait should have.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_US 400000

static int from[2], to[2];
static char block[4096], *directory;

static void check(int ok)
{
	if (!ok) {
		perror("resources");
		exit(1);
	}
}

static unsigned long inode_of(int fd)
{
	struct stat status;

	check(!fstat(fd, &status));
	return status.st_ino;
}

static void release_later(void)
{
	if (fork())
		return;
	usleep(WAIT_US);
	check(write(from[1], "x", 1) == 1 && read(to[0], block, sizeof(block)) > 0 &&
	      open("sub/fifo", O_RDWR) >= 0);
	usleep(WAIT_US / 10);
	_exit(0);
}

static void send_file(void)
{
	const int fd = open("sub/data", O_RDWR | O_CREAT, 0600);

	check(pwrite(fd, "x", 1, 0) == 1 && sendfile(to[1], fd, NULL, 1) == 1);
	printf("%s/sub/data -> pipe:[%lu]\n", directory, inode_of(to[1]));
}

static void between_pipes(int copies)
{
	check((copies ? tee(from[0], to[1], 1, 0) : splice(from[0], NULL, to[1], NULL, 1, 0)) == 1);
	printf("pipe:[%lu] -> pipe:[%lu]\n", inode_of(from[0]), inode_of(to[1]));
}

/* What lies beyond the count is not watched. */
static void select_on(int fd, int also, int count)
{
	fd_set readable = { 0 }, exceptional = { 0 };

	check(dup2(from[0], fd) == fd);
	FD_SET(fd, &readable);
	FD_SET(also, &exceptional);
	check(select(count, &readable, NULL, &exceptional, NULL) == 1);
	if (also == fd || also >= count)
		printf("pipe:[%lu]\n", inode_of(fd));
}

static void open_from(int start, const char *path, const char *expected)
{
	check(openat(start, path, O_RDONLY) >= 0);
	printf("%s/%s\n", directory, expected);
}

static void *exec_sleep(void *unused)
{
	execlp("sleep", "sleep", "0.3", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	check(argc == 2);

	const char *scene = argv[1];
	if (strcmp(scene, "exec") == 0) {
		pthread_create(&(pthread_t){ 0 }, NULL, exec_sleep, NULL);
		pause();
	}
	directory = getcwd(NULL, 0);
	check(!mkdir("sub", 0700) && !mkfifo("sub/fifo", 0600) && !symlink("sub", "link"));
	check(!pipe(from) && !pipe(to) && fcntl(to[1], F_SETPIPE_SZ, sizeof(block)) > 0);
	check(write(to[1], block, sizeof(block)) > 0);
	release_later();
	if (strcmp(scene, "sendfile") == 0)
		send_file();
	if (strcmp(scene, "splice") == 0 || strcmp(scene, "tee") == 0)
		between_pipes(scene[0] == 't');
	if (strcmp(scene, "select") == 0)
		select_on(70, 71, 71);
	if (strcmp(scene, "select-wide") == 0)
		select_on(200, 200, FD_SETSIZE);
	if (strcmp(scene, "select-two") == 0)
		select_on(70, to[0], 71);
	if (strcmp(scene, "relative") == 0)
		open_from(AT_FDCWD, "./sub//fifo", "sub/fifo");
	if (strcmp(scene, "at") == 0)
		open_from(open("link", O_PATH), "../sub/fifo", "sub/fifo");
	if (strcmp(scene, "link") == 0)
		open_from(AT_FDCWD, "link/../sub/fifo", "link/../sub/fifo");
	return wait(NULL) < 0;
}
