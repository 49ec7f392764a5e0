/*
 * Runs a command on a terminal, and at each TEXT that it shows types the KEYS. Copies its output.
 * Usage: at_terminal [TEXT KEYS]... -- COMMAND...
 */
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_S 300

int main(int argc, char **argv)
{
	static char shown[1 << 20];
	char **step = argv + 1, **end = step;
	size_t length = 0;
	ssize_t got;
	int terminal, status;

	while (end < argv + argc && strcmp(*end, "--") != 0)
		end += 2;
	if (end + 1 >= argv + argc)
		return 2;

	const pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){ 40, 120, 0, 0 });

	if (child <= 0)
		return child < 0 ? 2 : execvp(end[1], end + 1);
	alarm(PATIENCE_S);
	while ((got = read(terminal, shown + length, sizeof(shown) - length)) > 0) {
		if (write(STDOUT_FILENO, shown + length, (size_t)got) != got)
			return 2;
		length += (size_t)got;
		if (step < end && memmem(shown, length, step[0], strlen(step[0]))) {
			dprintf(terminal, "%s", step[1]);
			step += 2;
			length = 0;
		}
	}
	return waitpid(child, &status, 0) != child || status || step < end;
}
