---
# An empty answer of a survey leaves a variable unset.
__restore_images_to: "{{ (restore_images_to or 'registry') | trim | lower }}"
# An export's id wins over any name that the inventory gives.
__restore_images_name: "{{ '' if restore_images_export else restore_images_name or export_images_name | default('') }}"
restore_images_result: "{{ __restore_images_pushed if __restore_images_to == 'registry' else __restore_images_loaded }}"
