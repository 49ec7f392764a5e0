#include "format/tar.h"

#include <tar.h>

#define BINARY_NUMBER 0x80

struct tar_header {
	char name[TACHO_TAR_NAME];
	unsigned char mode[8], uid[8], gid[8], size[12], time[12], checksum[8];
	char type, link[100], magic[6], version[2], user[32], group[32], major[8], minor[8];
	char prefix[155], unused[12];
};
static_assert(sizeof(struct tar_header) == TACHO_TAR_BLOCK, "a header is one block");

static void put_number(unsigned char *field, size_t size, uint64_t value)
{
	if (value >> 3 * (size - 1)) {
		for (size_t i = size; i-- > 1; value >>= 8)
			field[i] = (unsigned char)value;
		field[0] = BINARY_NUMBER;
		return;
	}
	field[size - 1] = '\0';
	for (size_t i = size - 1; i-- > 0; value >>= 3)
		field[i] = '0' + (value & 7);
}

static uint64_t get_number(const unsigned char *field, size_t size)
{
	uint64_t value = 0;
	size_t i = 0;

	if (field[0] & BINARY_NUMBER) {
		while (++i < size)
			value = value >> 56 ? UINT64_MAX : value << 8 | field[i];
		return value;
	}
	while (i < size && field[i] == ' ')
		i++;
	for (; i < size && field[i] >= '0' && field[i] <= '7'; i++)
		value = value << 3 | (field[i] & 7);
	return value;
}

static uint64_t checksum(struct tar_header header)
{
	uint64_t sum = 0;

	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t i = 0; i < sizeof(header); i++)
		sum += ((const unsigned char *)&header)[i];
	return sum;
}

void tacho_tar_encode(const char *name, uint64_t size, uint64_t time_s,
		      unsigned char out[TACHO_TAR_BLOCK])
{
	struct tar_header header = { .mode = "0000600",
				     .uid = "0000000",
				     .gid = "0000000",
				     .type = REGTYPE,
				     .magic = TMAGIC,
				     .version = { '0', '0' } };

	memcpy(header.name, name, strnlen(name, sizeof(header.name)));
	put_number(header.size, sizeof(header.size), size);
	put_number(header.time, sizeof(header.time), time_s);
	put_number(header.checksum, sizeof(header.checksum), checksum(header));
	memcpy(out, &header, sizeof(header));
}

bool tacho_tar_decode(const unsigned char block[TACHO_TAR_BLOCK], struct tacho_tar_member *out)
{
	struct tar_header header;

	memcpy(&header, block, sizeof(header));

	const size_t skip = memcmp(header.name, "./", 2) == 0 ? 2 : 0;
	*out = (struct tacho_tar_member){
		.size = get_number(header.size, sizeof(header.size)),
		.is_file = (header.type == REGTYPE || header.type == AREGTYPE) && !header.prefix[0],
	};
	memcpy(out->name, header.name + skip, sizeof(header.name) - skip);
	return memcmp(header.magic, TMAGIC, strlen(TMAGIC)) == 0 &&
	       get_number(header.checksum, sizeof(header.checksum)) == checksum(header);
}
