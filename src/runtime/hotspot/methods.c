#include "runtime/hotspot/methods.h"

#include <stdio.h>

#define MAX_SYMBOL 500
#define SHORT_SYMBOL 120
#define HAS_LINE_TABLE 1
#define MAX_LINE_TABLE_BYTES 16384

/* One version of a class: redefining it gives it another constant pool. */
struct tacho_jvm_class {
	struct tacho_jvm_lifetime lifetime;
	uint64_t pool, identity;
	uint32_t pool_length;
	const char *name, *file;
};

struct symbol_text {
	char text[MAX_SYMBOL + 1];
};

/* Class files hold a character above U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(char *text)
{
	for (unsigned char *at = (unsigned char *)text;
	     (at = (unsigned char *)strchr((char *)at, 0xed)); at++) {
		if (strnlen((char *)at, 6) < 6 || at[1] >> 4 != 0xa || at[3] != 0xed ||
		    at[4] >> 4 != 0xb)
			continue;

		const unsigned plane = (at[1] & 0xfU) + 1;

		at[0] = (unsigned char)(0xf0 | plane >> 2);
		at[1] = (unsigned char)(0x80 | (plane & 3) << 4 | (at[2] >> 2 & 0xf));
		at[2] = (unsigned char)(0x80 | (at[2] & 3) << 4 | (at[4] & 0xf));
		memmove(at + 3, at + 5, strlen((char *)at + 5) + 1);
	}
}

static bool read_symbol(const struct tacho_jvm *vm, uint64_t symbol, struct symbol_text *out)
{
	const uint64_t body = vm->layout.symbol.body;
	struct tacho_jvm_struct copy = { 0 };
	const size_t size = vm->target->read(vm->target, symbol, &copy,
					     TACHO_MIN(body + SHORT_SYMBOL, sizeof(copy)));
	const size_t length = TACHO_MIN(tacho_jvm_u16(&copy, vm->layout.symbol.length), MAX_SYMBOL);

	if (body + length <= size)
		memcpy(out->text, copy.bytes + body, length);
	else if (!tacho_runtime_read(vm->target, symbol + body, out->text, length))
		return false;
	out->text[length] = '\0';
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)out->text[i] < ' ')
			return false;
	join_surrogates(out->text);
	return length;
}

static uint64_t symbol_in_pool(const struct tacho_jvm *vm, const struct tacho_jvm_class *holder,
			       uint16_t index)
{
	const uint64_t slot = holder->pool + vm->layout.pool.size + index * sizeof(uint64_t);

	return index && index < holder->pool_length
		       ? tacho_runtime_read_word(vm->target, slot) & ~UINT64_C(1)
		       : 0;
}

/* Take off what differs between runs: a hidden class's address, and a lambda's serial number. */
static void mask_hidden(char *name)
{
	static const char lambda[] = "$$Lambda";
	char *address = strrchr(name, '+'), *serial = strstr(name, lambda);

	if (address && tacho_starts_with(address, "+0x") &&
	    !address[3 + strspn(address + 3, "0123456789abcdef")])
		*address = '\0';
	if (!serial)
		return;
	serial += strlen(lambda);
	if (*serial == '$' && !serial[1 + strspn(serial + 1, "0123456789")])
		*serial = '\0';
}

static const char *keep_text(struct tacho_jvm *vm, const char *start, size_t length,
			     const char *rest)
{
	char *text = tacho_jvm_alloc(vm, length + strlen(rest) + 1, 1);

	if (text)
		memcpy(mempcpy(text, start, length), rest, strlen(rest) + 1);
	return text;
}

static bool name_class(struct tacho_jvm *vm, struct tacho_jvm_class *holder, char *name,
		       uint16_t source_index)
{
	struct symbol_text source;

	mask_hidden(name);

	const char *slash = strrchr(name, '/');

	/* Classes that the JDK generates give their own name as the source. */
	holder->file =
		read_symbol(vm, symbol_in_pool(vm, holder, source_index), &source) &&
				strchr(source.text, '.')
			? keep_text(vm, name, slash ? (size_t)(slash + 1 - name) : 0, source.text)
			: "";
	for (char *at = name; (at = strchr(at, '/'));)
		*at = '.';
	holder->name = keep_text(vm, name, strlen(name), "");
	return holder->name && holder->file;
}

static const struct tacho_jvm_class *class_of(struct tacho_jvm *vm, uint64_t pool)
{
	const struct tacho_jvm_layout *layout = &vm->layout;
	struct tacho_jvm_class *old = tacho_jvm_cached(&vm->classes, pool);
	struct tacho_jvm_struct copy;
	struct symbol_text name;

	if (old && tacho_jvm_is_still_loaded(vm, &old->lifetime))
		return old;
	if (!tacho_jvm_read_struct(vm, pool, layout->pool.size, &copy))
		return NULL;

	const uint64_t klass = tacho_jvm_u64(&copy, layout->pool.holder);
	const uint32_t length = tacho_jvm_u32(&copy, layout->pool.length);
	uint16_t source = tacho_jvm_u16(&copy, layout->pool.source);

	if (!read_symbol(vm, tacho_runtime_read_word(vm->target, klass + layout->klass.name),
			 &name))
		return NULL;

	/* A class that is loaded after another was unloaded may get every one of its addresses. */
	const uint64_t identity =
		tacho_hash_mix(tacho_hash_bytes(name.text, strlen(name.text)), klass + length);

	if (old && old->identity == identity) {
		tacho_jvm_confirm(vm, &old->lifetime);
		return old;
	}
	if (!layout->pool.source)
		source =
			(uint16_t)tacho_runtime_read_word(vm->target, klass + layout->klass.source);

	struct tacho_jvm_class *holder = tacho_jvm_alloc(vm, 1, sizeof(*holder));
	if (!holder)
		return NULL;
	*holder = (struct tacho_jvm_class){
		tacho_jvm_begin(vm, old), pool, identity, length, "", ""
	};
	return name_class(vm, holder, name.text, source)
		       ? tacho_jvm_cache(&vm->classes, pool, holder)
		       : NULL;
}

static uint32_t signed_number(const struct tacho_jvm *vm, struct tacho_cursor *stream)
{
	const uint32_t zigzag = tacho_jvm_number(vm, stream);

	return zigzag >> 1 ^ (0 - (zigzag & 1));
}

/* Returns the number of entries; `out` may be NULL. */
static uint32_t decode_lines(const struct tacho_jvm *vm, struct tacho_cursor table,
			     struct tacho_jvm_line *out)
{
	uint32_t count = 0, index = 0, line = 0;

	for (uint8_t steps; (steps = tacho_cursor_u8(&table)); count++) {
		index += steps == 0xff ? signed_number(vm, &table) : steps >> 3U;
		line += steps == 0xff ? signed_number(vm, &table) : steps & 7U;
		if (out)
			out[count] = (struct tacho_jvm_line){ (uint16_t)index, (uint16_t)line };
	}
	return table.overrun ? 0 : count;
}

static void read_lines(struct tacho_jvm *vm, struct tacho_jvm_method *method, uint64_t end)
{
	unsigned char bytes[MAX_LINE_TABLE_BYTES];
	const uint64_t start = method->bytecodes + method->bytecode_size;
	const struct tacho_cursor table = { .pos = bytes,
					    .left = vm->target->read(
						    vm->target, start, bytes,
						    TACHO_MIN(end - start, sizeof(bytes))) };
	const uint32_t count = decode_lines(vm, table, NULL);
	struct tacho_jvm_line *lines = count ? tacho_jvm_alloc(vm, count, sizeof(*lines)) : NULL;

	method->lines = lines;
	method->line_count = lines ? decode_lines(vm, table, lines) : 0;
}

static bool name_method(struct tacho_jvm *vm, struct tacho_jvm_method *method)
{
	struct symbol_text own;
	char name[2 * MAX_SYMBOL + 2];

	if (!read_symbol(vm, method->name_symbol, &own))
		return false;
	snprintf(name, sizeof(name), "%s.%s", method->holder->name, own.text);
	method->function = tacho_runtime_functions_add(vm->target->functions, TACHO_LANGUAGE_JAVA,
						       name, method->holder->file, 0);
	method->runs_continuation = strcmp(name, "jdk.internal.vm.Continuation.run") == 0;
	return true;
}

/* Returns `old` if that is still there, and NULL if nothing is. */
static struct tacho_jvm_method *read_method(struct tacho_jvm *vm, uint64_t runtime_addr,
					    struct tacho_jvm_method *old)
{
	const struct tacho_jvm_layout *layout = &vm->layout;
	const uint64_t start =
		tacho_runtime_read_word(vm->target, runtime_addr + layout->method.const_method);
	struct tacho_jvm_struct copy;

	if (!start || !tacho_jvm_read_struct(vm, start, layout->const_method.size, &copy))
		return NULL;

	struct tacho_jvm_method now = {
		.bytecodes = start + layout->const_method.size,
		.bytecode_size = tacho_jvm_u16(&copy, layout->const_method.code_size),
		.words = tacho_jvm_u32(&copy, layout->const_method.words),
		.holder = class_of(vm, tacho_jvm_u64(&copy, layout->const_method.pool)),
	};
	const uint64_t size = now.words * sizeof(uint64_t);

	if (!now.holder || size < layout->const_method.size + now.bytecode_size)
		return NULL;
	now.name_symbol =
		symbol_in_pool(vm, now.holder, tacho_jvm_u16(&copy, layout->const_method.name));
	if (old && old->holder == now.holder && old->name_symbol == now.name_symbol &&
	    old->bytecodes == now.bytecodes && old->bytecode_size == now.bytecode_size &&
	    old->words == now.words)
		return old;

	struct tacho_jvm_method *method =
		name_method(vm, &now) ? tacho_jvm_alloc(vm, 1, sizeof(*method)) : NULL;
	if (!method)
		return NULL;
	if (tacho_jvm_u16(&copy, layout->const_method.flags) & HAS_LINE_TABLE)
		read_lines(vm, &now, start + size);
	now.lifetime = tacho_jvm_begin(vm, old);
	*method = now;
	return tacho_jvm_cache(&vm->methods, runtime_addr, method);
}

const struct tacho_jvm_method *tacho_jvm_method_at(struct tacho_jvm *vm, uint64_t runtime_addr,
						   uint64_t alive_since_ns)
{
	struct tacho_jvm_method *method = tacho_jvm_cached(&vm->methods, runtime_addr);

	if (!method || (method->lifetime.checked_ns < alive_since_ns &&
			!tacho_jvm_is_still_loaded(vm, &method->lifetime))) {
		struct tacho_jvm_method *now = runtime_addr && runtime_addr % sizeof(uint64_t) == 0
						       ? read_method(vm, runtime_addr, method)
						       : NULL;

		/* If it has gone since the sample, or the process has, the old one is right. */
		if (now)
			tacho_jvm_confirm(vm, &(method = now)->lifetime);
	}
	return method && !tacho_jvm_is_in_doubt(vm, &method->lifetime) ? method : NULL;
}

uint64_t tacho_jvm_frame(const struct tacho_jvm_method *method, uint32_t bytecode_index)
{
	const struct tacho_jvm_line *best = NULL;

	if (!method)
		return tacho_runtime_unread(TACHO_LANGUAGE_JAVA).address;
	for (uint32_t i = 0; i < method->line_count; i++) {
		const struct tacho_jvm_line *entry = &method->lines[i];

		if (bytecode_index == TACHO_JVM_ANYWHERE && entry->line != method->lines->line)
			return method->function;
		if (entry->bytecode_index <= bytecode_index &&
		    (!best || entry->bytecode_index >= best->bytecode_index))
			best = entry;
	}
	return tacho_runtime_frame(method->function, best ? best->line : 0).address;
}
