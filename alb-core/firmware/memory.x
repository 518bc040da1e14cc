/* At the addresses of Arm's MPS2 AN386 board. The sizes leave room for larger studies: ./run checks the limits. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 252K
  OWNER : ORIGIN = 0x0003F000, LENGTH = 4K
  LOG   : ORIGIN = 0x00040000, LENGTH = 1M
  RAM   : ORIGIN = 0x20000000, LENGTH = 2M
}

/* The owner writes this page, and the image leaves it alone. */
OWNER_PAGE = ORIGIN(OWNER);

SECTIONS
{
  .log : { *(.log) } > LOG
}
