/* The native method of Shapes, which works for a while and then calls back into Java. */
#include <jni.h>

/* NOLINTNEXTLINE(*unknown-attributes): the tests build this with GCC */
static __attribute__((noipa)) jlong spin_in_c(jlong x)
{
	for (volatile int i = 0; i < 100000; i++)
		x ^= i;
	return x;
}

JNIEXPORT jlong JNICALL Java_Shapes_inC(JNIEnv *env, jclass shapes, jlong x);

JNIEXPORT jlong JNICALL Java_Shapes_inC(JNIEnv *env, jclass shapes, jlong x)
{
	jmethodID from_c = (*env)->GetStaticMethodID(env, shapes, "fromC", "(J)J");

	return (*env)->CallStaticLongMethod(env, shapes, from_c, spin_in_c(x)) ^ 1;
}
