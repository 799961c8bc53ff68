/* An empty library. The stand-in is linked to it only to depend on its name, under which it later finds the driver. */
typedef int nothing;
