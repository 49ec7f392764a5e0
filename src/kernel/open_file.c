#include "kernel/open_file.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "kernel/proc.h"

/* A busy server's tables take long to read to the end. */
#define MAX_SOCKETS_SEARCHED 4096

static void add_reversed(const char *parts, size_t length, struct tacho_text *out)
{
	if (!length)
		tacho_text_char(out, '/');
	while (length) {
		const char *before = memrchr(parts, '\0', length - 1);
		const size_t start = before ? (size_t)(before - parts) + 1 : 0;

		tacho_text_char(out, '/');
		tacho_text_append(out, parts + start, length - 1 - start);
		length = start;
	}
}

static void add_end(const struct tacho_socket_ends *ends, size_t side, struct tacho_text *out)
{
	char address[INET6_ADDRSTRLEN] = "";

	inet_ntop(ends->is_ipv6 ? AF_INET6 : AF_INET, ends->addresses[side], address,
		  sizeof(address));
	tacho_text_printf(out, ends->is_ipv6 ? "[%s]:%u" : "%s:%u", address, ends->ports[side]);
}

void tacho_open_file_name(const struct tacho_open_file *file, struct tacho_text *out)
{
	static const char *const prefixes[] = {
		[TACHO_OPEN_UNKNOWN] = "",	 [TACHO_OPEN_FILE] = "",
		[TACHO_OPEN_PIPE] = "pipe:",	 [TACHO_OPEN_ANONYMOUS] = "anon_inode:",
		[TACHO_OPEN_SOCKET] = "socket:", [TACHO_OPEN_UNIX] = "unix:",
		[TACHO_OPEN_TCP] = "tcp:",	 [TACHO_OPEN_UDP] = "udp:",
	};

	if (file->kind == TACHO_OPEN_UNKNOWN)
		return;
	tacho_text_add(out, prefixes[file->kind]);
	if (file->kind >= TACHO_OPEN_TCP) {
		add_end(&file->ends, 0, out);
		if (file->ends.ports[1]) {
			tacho_text_add(out, "->");
			add_end(&file->ends, 1, out);
		}
	} else if (file->is_reversed) {
		add_reversed(file->text, file->length, out);
	} else if (file->length) {
		tacho_text_append(out, file->text, strnlen(file->text, file->length));
	} else {
		tacho_text_char(out, '[');
		tacho_text_decimal(out, file->inode, 0, ' ');
		tacho_text_char(out, ']');
	}
}

static void set_text(struct tacho_open_file *file, enum tacho_open_file_kind kind, const char *text)
{
	file->kind = kind;
	file->length = (uint16_t)TACHO_MIN(strlen(text), sizeof(file->text));
	memcpy(file->text, text, file->length);
}

static char *field_of(char *line, size_t index)
{
	line += strspn(line, " ");
	while (index--) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	return line;
}

/* The address is printed as 32-bit words in this machine's order. */
static void parse_end(const char *text, size_t side, struct tacho_socket_ends *out)
{
	const size_t digits = strcspn(text, ":"), digits_per_word = 8;

	out->is_ipv6 = digits > digits_per_word;
	for (size_t i = 0; i < TACHO_MIN(digits / digits_per_word, 4); i++) {
		char part[9] = "";

		memcpy(part, text + i * digits_per_word, digits_per_word);
		memcpy(&out->addresses[side][i * 4],
		       &(uint32_t){ (uint32_t)strtoul(part, NULL, 16) }, 4);
	}
	out->ports[side] = text[digits] ? (uint16_t)strtoul(text + digits + 1, NULL, 16) : 0;
}

static bool find_socket(int pid, const char *table, enum tacho_open_file_kind kind,
			struct tacho_open_file *out)
{
	const size_t inode_field = kind == TACHO_OPEN_UNIX ? 6 : 9;
	char line[512];
	bool found = false;

	FILE *file = tacho_proc_open_sockets(pid, table);
	if (!file)
		return false;
	for (size_t i = 0; !found && i < MAX_SOCKETS_SEARCHED && fgets(line, sizeof(line), file);
	     i++)
		found = strtoull(field_of(line, inode_field), NULL, 10) == out->inode;
	fclose(file);
	if (!found)
		return false;
	line[strcspn(line, "\n")] = '\0';
	if (kind == TACHO_OPEN_UNIX) {
		set_text(out, kind, field_of(line, inode_field + 1));
		return true;
	}
	out->kind = kind;
	out->length = sizeof(out->ends);
	parse_end(field_of(line, 1), 0, &out->ends);
	parse_end(field_of(line, 2), 1, &out->ends);
	return true;
}

/* The kernel names a socket's protocol as it does its table, in capitals: TCPv6 is in tcp6. */
static void read_socket(int pid, int tid, int fd, struct tacho_open_file *out)
{
	static const struct {
		const char *protocol, *table;
		enum tacho_open_file_kind kind;
	} tables[] = {
		{ "TCPv6", "tcp6", TACHO_OPEN_TCP }, { "TCP", "tcp", TACHO_OPEN_TCP },
		{ "UDPv6", "udp6", TACHO_OPEN_UDP }, { "UDP", "udp", TACHO_OPEN_UDP },
		{ "UNIX", "unix", TACHO_OPEN_UNIX },
	};
	char protocol[32];

	out->kind = TACHO_OPEN_SOCKET;
	tacho_proc_socket_protocol(pid, tid, fd, protocol, sizeof(protocol));
	for (size_t i = 0; i < TACHO_COUNT(tables); i++)
		if (tacho_starts_with(protocol, tables[i].protocol) &&
		    find_socket(pid, tables[i].table, tables[i].kind, out))
			return;
}

static void set_path(struct tacho_open_file *file, char *target)
{
	static const char deleted[] = " (deleted)";

	if (tacho_ends_with(target, deleted))
		target[strlen(target) - strlen(deleted)] = '\0';
	set_text(file, TACHO_OPEN_FILE, target);
}

void tacho_open_file_read_directory(int pid, struct tacho_open_file *out)
{
	char target[TACHO_OPEN_FILE_TEXT];

	*out = (struct tacho_open_file){ 0 };
	if (tacho_proc_working_directory(pid, target, sizeof(target)))
		set_path(out, target);
}

void tacho_open_file_read(int pid, int tid, int fd, struct tacho_open_file *out)
{
	static const char anonymous[] = "anon_inode:";
	char target[TACHO_OPEN_FILE_TEXT];

	*out = (struct tacho_open_file){ 0 };
	if (!tacho_proc_descriptor(pid, tid, fd, target, sizeof(target)))
		return;
	if (tacho_starts_with(target, "pipe:[") || tacho_starts_with(target, "socket:[")) {
		out->kind = TACHO_OPEN_PIPE;
		out->inode = strtoull(strchr(target, '[') + 1, NULL, 10);
		if (target[0] == 's')
			read_socket(pid, tid, fd, out);
	} else if (tacho_starts_with(target, anonymous)) {
		set_text(out, TACHO_OPEN_ANONYMOUS, target + strlen(anonymous));
	} else {
		set_path(out, target);
	}
}
