/* The files of web/, which cmake/generate-web.cmake embeds. */
#ifndef TACHO_EXPORT_WEB_H
#define TACHO_EXPORT_WEB_H

/** The page, with its styles and scripts in it: up to its title, from there to its data, the rest.
 */
extern const char tacho_web_page_head[], tacho_web_page_body[], tacho_web_page_tail[];

extern const char tacho_web_svg_style[], tacho_web_svg_script[];

#endif
