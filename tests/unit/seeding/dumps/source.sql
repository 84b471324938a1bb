-- The database that the other files here were dumped from.
SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00';
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE items (
    id INT AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(80) COMMENT 'DEFINER=`a`@`b`; shop.items',
    picture BLOB,
    flags BIT(8),
    price DECIMAL(20, 4),
    doubled DECIMAL(21, 4) AS (price * 2) VIRTUAL,
    size ENUM('S', 'L'),
    made DATE,
    seen TIMESTAMP(6) NULL
);
INSERT INTO items (name, picture, flags, price, size, made, seen) VALUES
    ('Café 😀; -- /* # "x" O''Dea \\', X'00FF275C0D0A1A3BC328', b'00100111', 1234567890123456.7891, 'S',
     '2003-01-06', '2020-01-02 03:04:05.123456'),
    ('USE other;\r\nDELIMITER $$\nshop.items', X'', b'01011100', 0.0001, '', '0000-00-00', NULL),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE `old; towns` (`it's` VARCHAR(20) PRIMARY KEY) CHARACTER SET latin1;
INSERT INTO `old; towns` VALUES ('Århus'), ('Liège');
CREATE TABLE audit (item INT, note VARCHAR(20), FOREIGN KEY (item) REFERENCES items (id));

DELIMITER $$
CREATE FUNCTION gross(net DECIMAL(20, 4)) RETURNS DECIMAL(22, 4)
BEGIN
    -- Don't round; the caller does.
    RETURN net * 1.25;
END$$
CREATE TRIGGER runs_first AFTER INSERT ON items FOR EACH ROW
BEGIN
    INSERT INTO shop.audit VALUES (NEW.id, 'créé;');
END$$
CREATE TRIGGER runs_after AFTER INSERT ON items FOR EACH ROW
    UPDATE audit SET note = CONCAT(note, ' 2nd') WHERE item = NEW.id$$
CREATE PROCEDURE add_item(wanted VARCHAR(80))
BEGIN
    INSERT INTO items (name) VALUES (wanted);
END$$
DELIMITER ;

CREATE VIEW priced AS SELECT id, gross(price) AS gross FROM items WHERE price IS NOT NULL;
CREATE VIEW dear AS SELECT id FROM priced WHERE gross > 1;
CREATE EVENT tidy ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' DO DELETE FROM audit;
